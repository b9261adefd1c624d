"""Which declarations a file uses, and which of them an edit has changed. Nothing here starts a program.

A `unit` is what a compile read. Each of its headers has `declarations`, and `triggers` says which names need each.
`reach` finds those that the file uses. An `edit` compares two units. `sections` reads a generated header without the
preprocessor.
"""
