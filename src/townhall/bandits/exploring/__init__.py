"""How each explorer plays a bandit: compiled rules that the testbed and live bandits share."""
