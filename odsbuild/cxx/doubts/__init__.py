"""Decides whether a check of an edited header speaks for one file. Start at `judging`.

The check compiles the header by itself. The file has read all that the check did, and more: its `surroundings`. They
must be unable to give the `edited_code` another meaning. Its names may not find them (`captures`), nor may what it
uses without a name (`unnamed`), nor may the two together draw a warning (`distant_warnings`). LLVM's, MLIR's and the
standard headers are not read by declaration, so for them this goes by their rows.
"""
