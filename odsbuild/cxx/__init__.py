"""Slicing of generated headers, and the compiler launcher."""
