"""Precompiled bases: headers that files include, compiled once. docs/precompile.md is the manual.

The pipeline calls only `offer`. The `search` looks on the `shelf` of a compile's `flags` for a base that passes the
`fit` test for that `applicant`. If `choosing` finds from the `tally` that a new base would pay, `making` makes it.
"""
