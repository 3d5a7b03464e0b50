"""One reader for each layout. A reader only turns its file into events."""
