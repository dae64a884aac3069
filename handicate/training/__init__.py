"""Training: the stages, and the loop that they share."""
