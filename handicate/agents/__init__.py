"""Models acting in an environment."""
