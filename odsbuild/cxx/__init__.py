"""The compiler launcher, odsbuild-cxx: it compiles a file, or skips the compile. `pipeline/make.py` has the flow."""
