"""The New twin page."""
