"""Loading language models and running them. `policy.Policy` is the place to start."""
