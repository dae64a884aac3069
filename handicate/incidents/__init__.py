"""A seeded simulator of production incidents, with its tools, scenarios and rewards."""
