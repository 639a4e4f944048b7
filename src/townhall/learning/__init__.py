"""Goals, their views, and the Q and W updates."""
