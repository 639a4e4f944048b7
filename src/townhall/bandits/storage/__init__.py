"""A live bandit in an SQLite file that processes share."""
