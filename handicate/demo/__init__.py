"""The demo's data, from Python's own documentation strings."""
