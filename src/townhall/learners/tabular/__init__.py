"""Q-learning and W-learning in tables, with tile coding for real numbers."""
