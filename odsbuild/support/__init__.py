"""Files, hashes, errors and processes, on imports cheap enough for every start-up path."""
