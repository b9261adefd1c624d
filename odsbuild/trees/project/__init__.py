"""The tree that odsbuild configures from a project file: its plan, its Ninja file and its steps."""
