"""A live cluster behind the simulator's tools."""
