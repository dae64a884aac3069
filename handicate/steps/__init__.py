"""The six steps of a round."""
