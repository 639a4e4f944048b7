"""Bandits: the testbed, live use, and logs of past decisions."""
