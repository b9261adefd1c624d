"""The files that a compile reads, and the places where it looks for more."""
