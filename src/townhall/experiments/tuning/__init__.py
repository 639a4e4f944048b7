"""Searching for the goals' strengths."""
