"""The Check twins page."""
