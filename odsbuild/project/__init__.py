"""The project file, odsbuild.toml: reading it, and proposing one."""
