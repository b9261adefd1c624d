"""The build tree of a Bazel workspace."""
