"""The declarative `assemblyFormat` of ops: its grammar, its checks, and the parser and printer made from it."""
