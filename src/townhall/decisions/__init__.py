"""One-step decisions on tables of values, and on values given on request."""
