"""Output folders, in which work is saved as it goes and from which it resumes."""
