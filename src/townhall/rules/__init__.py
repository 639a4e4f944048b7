"""Arbiters, explorers, ties and random streams: small functions over arrays."""
