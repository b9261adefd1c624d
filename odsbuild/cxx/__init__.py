"""The compiler launcher, odsbuild-cxx: it compiles a file with slices of the generated headers, or skips the compile.

`launcher` parses a `command` into a `request`. `skipping` answers that from its `history` if it can, and otherwise
`compiler_runs` does. `slicing` decides what the compiler sees, and knows nothing of the rest.
"""
