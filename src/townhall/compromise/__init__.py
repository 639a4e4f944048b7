"""The compromise over a whole run, and the Pareto front."""
