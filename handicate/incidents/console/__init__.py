"""The tools as an engineer knows them, over any backend: the hard simulator, or a live cluster."""
