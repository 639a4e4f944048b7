"""What users hold in their own programs: agents that learn, policies that act, and their files."""
