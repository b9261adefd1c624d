"""The tree that CMake makes with the module: its rules, their batches and their tickets."""
