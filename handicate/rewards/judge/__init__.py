"""The judge model: two backends, and what is asked of them."""
