"""Which declarations a file uses, and whether an edit to the others can matter to it. Nothing here starts a program.

A `unit` is what a compile read. Each of its headers has `declarations`, and `triggers` says which names need each.
`reach` finds those that the file uses. An `edit` compares two units, and `surroundings` decides whether a check of
the edited header speaks for the file. `sections` reads a generated header without the preprocessor.
"""
