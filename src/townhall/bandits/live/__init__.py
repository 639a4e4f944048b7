"""The parts of a live bandit: its state, rewards as they arrive, and what it can say."""
