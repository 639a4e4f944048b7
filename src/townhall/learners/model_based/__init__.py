"""Learning a model of a world whose states can be counted, and planning in it."""
