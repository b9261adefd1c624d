"""Turns odsbuild on in a Bazel workspace, and starts the launchers in Bazel's actions."""
