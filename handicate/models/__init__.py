"""Loading and running models with transformers."""
