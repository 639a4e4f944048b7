"""The worlds that goals live in."""
