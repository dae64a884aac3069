"""What a run would read, write and cost, shown before it starts. Nothing is written to its store."""
