"""What the launcher keeps between runs, in the cache and in the build tree."""
