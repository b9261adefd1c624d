"""Precompiled bases: headers that files include, compiled once. docs/precompile.md is the manual.

The pipeline calls only `offer`. The `search` looks in the `tally` of a compile's `flags` for a stored base that passes
the `fit` test for that `applicant`. If `choosing` finds that a new base would pay, `making` makes it.
"""
