"""What the last build did, and why."""
