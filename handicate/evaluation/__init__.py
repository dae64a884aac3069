"""Metrics, statistics and the gate's rule. Nothing here does I/O."""
