"""GCC and Clang: their command lines, their runs and their messages. Nothing else tells one from the other."""
