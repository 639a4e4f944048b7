"""Logs of past decisions: starting from them, and estimating what another policy would have earned."""
