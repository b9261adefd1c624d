"""The tblgen launcher, and the tree whose own rules call it."""
