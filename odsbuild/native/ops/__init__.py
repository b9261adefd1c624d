"""gen-op-decls and gen-op-defs."""
