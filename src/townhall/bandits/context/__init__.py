"""Choosing by context: features, a linear model per arm, and the compromise over the whole traffic."""
