"""Improve an open language model in unattended rounds. docs/reference.md names the public interface."""
