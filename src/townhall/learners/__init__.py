"""The learners. `registry.py` lists them, and picks the one that suits a problem."""
