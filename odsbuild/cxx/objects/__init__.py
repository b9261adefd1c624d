"""Object files: their symbols, their comparison and their joining. Nothing else knows their formats."""
