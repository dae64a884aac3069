"""Cloud-OpsBench's recordings of real clusters, as an environment in which the agent only diagnoses."""
