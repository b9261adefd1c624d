"""Puts slices of the generated headers before the compiler. Only `--precompile` and `--split` load this."""
