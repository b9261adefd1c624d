"""Python emitters for MLIR's op, type, attribute and dialect classes."""
