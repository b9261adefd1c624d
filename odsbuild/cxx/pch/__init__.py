"""Shared precompiled bases: outside headers that many files include, compiled once. docs/precompile.md is the manual.

The launcher calls only `compiling`. That reads a file's preprocessor output as an `expansion`, and `selection` looks in
the `census` of its `flags` for a `stored` base that passes the `fit` test. If `planning` finds that a new base would
pay, `making` makes it.
"""
