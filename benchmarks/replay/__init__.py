"""The parts of `benchmarks.cxx_replay`."""
