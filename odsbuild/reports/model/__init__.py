"""What every report reads: a tree's outputs, records, compiles and Ninja log, and the sources at a commit."""
