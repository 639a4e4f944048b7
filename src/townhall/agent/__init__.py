"""Learning in a loop that the user owns, and opening what was saved."""
