"""The making of one object: look up, prepare, attempt, store, deliver. `make` has the flow, and the rest its stages."""
