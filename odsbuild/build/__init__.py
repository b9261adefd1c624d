"""The project file, the Ninja writer, the steps that Ninja calls, and watch mode."""
