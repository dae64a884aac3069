"""The kinds of task that a round can train on, and the curriculum that chooses among them."""
