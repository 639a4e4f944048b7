"""Estimating what a policy would get, from episodes in which something else acted."""
