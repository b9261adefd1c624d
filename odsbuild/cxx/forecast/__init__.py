"""Foretells what an edit compiles, by running the launcher's own look-up. Neither the tree nor the cache is written to.

A `shadow` shows the launcher and the compiler files that are not on the disk. A `rehearsal` is one object's look-up.
"""
