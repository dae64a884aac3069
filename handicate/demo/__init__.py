"""The demo: a short handbook of an invented system. The handbook and its questions are model-written."""
