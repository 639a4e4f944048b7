"""A linear actor-critic in compiled code, for worlds whose steps are nearly free."""
