"""Include graphs, record hashes, and the key of each output."""
