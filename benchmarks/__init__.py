"""Benchmarks. Run one as `python -m benchmarks.NAME`; docs/benchmarks.md has the methods and the figures."""
