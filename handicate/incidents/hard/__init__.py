"""The hard level: incidents whose cause only a service's logs, metrics or traces can tell."""
