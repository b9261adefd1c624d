"""What an edit would reach, and what it would cost."""
