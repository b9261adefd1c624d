"""Incremental builds for MLIR's ODS. The public Python API is `odsbuild.api`."""

__version__ = "0.2.0"
