"""The slicer: it cuts a generated header down to the declarations that one translation unit uses.

`sections` splits a `header` into pieces, one for each declaration. `reachability` finds the pieces that a
`translation_unit` uses, and `slices` writes them out.
"""
