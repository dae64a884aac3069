"""The pipelines' definitions. scripts/compile-pipelines writes the YAML beside them."""
