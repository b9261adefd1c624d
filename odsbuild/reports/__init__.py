"""What the build and the cache did, and what they would do, as plain data."""
