"""Build trees of both kinds, our own and CMake's, and the programs that their Ninja files run."""

DEFAULT_MANIFEST = "build.ninja"
