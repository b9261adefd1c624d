"""The page that `odsbuild report` writes: its `contents` as data, and their `rendering` with the files beside it."""
