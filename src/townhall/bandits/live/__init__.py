"""The bandit for live traffic: its settings, its state, rewards as they arrive, and what it can say."""
