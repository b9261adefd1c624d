"""C++ text: one lexer, one reader of preprocessor output and one outline, under all that reads it."""
