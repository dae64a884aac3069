"""The liveness probe: it passes if the server writes one token. Arguments: the port, and the model's name."""

import json
import os
import sys
import urllib.request

port, model = sys.argv[1:]
body = json.dumps({"model": model, "prompt": "1", "max_tokens": 1}).encode()
headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.environ.get('VLLM_API_KEY', 'none')}"}
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
direct.open(urllib.request.Request(f"http://127.0.0.1:{port}/v1/completions", body, headers), timeout=100)
