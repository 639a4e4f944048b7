"""Results in words and plain tables."""
