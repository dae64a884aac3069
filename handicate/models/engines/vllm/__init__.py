"""Generation on a vLLM server: the one at policy.url, or one started beside the trainer."""
