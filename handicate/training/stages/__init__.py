"""The ways in which a round changes the adapter. `registry.STAGES` gives their order."""
