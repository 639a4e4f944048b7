"""Logs of past episodes."""
