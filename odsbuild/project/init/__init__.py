"""Works out a project file from a tree of .td files."""
