"""Serving the champion: a proxy beside each vLLM server keeps one model name pointing at it."""
