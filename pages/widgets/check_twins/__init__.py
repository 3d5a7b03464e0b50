"""The parts of the Check twins page."""
