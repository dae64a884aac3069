"""A stand-in for `vllm serve`. `vllm_contract.py` holds it and a real server to the same behaviour.

As a program, this is the process that Handicate starts. It records how it was started.
"""

import json
import os
import socketserver
import sys
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

# What a server takes from the model's generation_config.json, for a request that leaves them out. These are Qwen2.5's.
MODEL_DEFAULTS = {"temperature": 0.7, "top_k": 20, "top_p": 0.8, "repetition_penalty": 1.05}
FAILED_START = """\
(APIServer pid=1) ERROR [importing.py:9] ImportError: libcuda.so.1: cannot open shared object file
(EngineCore pid=2) ERROR [core.py:5] ValueError: No memory for the cache blocks.
(APIServer pid=1) RuntimeError: Engine core initialization failed. See root cause above. Failed core proc(s): {}
"""


class Server:
    """Loads adapters from their folders with PEFT, and generates with transformers' own `generate`."""

    def __init__(self, folder):
        self.folder = str(folder)
        self.adapters = {}
        self.used_names = set()
        self.context = 2048
        self.weights = self.folder
        """The folder that it really loads."""
        self.requests = []
        self.version = "0.35.0"
        self.key = None
        self.token_limit = 10**6
        self.ignores_adapters = False
        self.away = []
        """How the next requests fail: with a status, or for None with a closed connection."""
        self.lock = threading.Lock()

    def respond(self, request, data):
        if self.key and request.path.startswith("/v1") and request.headers["Authorization"] != f"Bearer {self.key}":
            return 401, b'{"error": "Unauthorized"}'
        routes = {
            "/version": lambda: (200, {"version": self.version}),
            "/v1/models": self.models,
            "/v1/load_lora_adapter": self.load,
            "/v1/unload_lora_adapter": self.unload,
            "/v1/completions": self.complete,
        }
        with self.lock:
            if self.away:
                if status := self.away.pop(0):
                    return status, b"{}"
                raise ConnectionResetError
            status, reply = routes[request.path](**json.loads(data or "{}"))
        return status, json.dumps(reply).encode()

    def models(self):
        adapters = [{"id": name, "root": "/somewhere", "parent": "served"} for name in self.adapters]
        return 200, {
            "data": [{"id": "served", "root": self.folder, "parent": None, "max_model_len": self.context}, *adapters]
        }

    def load(self, lora_name, lora_path, is_3d_lora_weight=False):
        from peft import PeftModel
        from transformers import AutoModelForCausalLM

        if lora_name in self.adapters:
            return 400, {}
        if not Path(lora_path, "adapter_config.json").exists():
            return 404, {}
        self.used_names.add(lora_name)
        base = AutoModelForCausalLM.from_pretrained(self.weights)
        self.adapters[lora_name] = base if self.ignores_adapters else PeftModel.from_pretrained(base, lora_path).eval()
        return 200, "Success"

    def unload(self, lora_name):
        return (200, "Success") if self.adapters.pop(lora_name, None) else (404, {})

    def complete(self, **body):
        import torch

        self.requests.append(body)
        settings = MODEL_DEFAULTS | body
        model = self.adapters.get(body["model"])
        if not model:
            return 404, {}
        room = self.context - len(body["prompt"])
        if room < 1 or settings["temperature"] > 2:
            return 400, {}
        if not settings["temperature"] and body["n"] > 1:
            return 400, {"error": {"message": f"n must be 1 when using greedy sampling: {body['prompt']}"}}
        sampling = (
            {name: settings[name] for name in ("temperature", "top_k", "top_p")} if settings["temperature"] else {}
        )
        choices = []
        for index in range(body["n"]):
            with torch.random.fork_rng():
                torch.manual_seed(body["seed"] + index)
                ids = model.generate(
                    input_ids=torch.tensor([body["prompt"]]),
                    max_new_tokens=min(body["max_tokens"], self.token_limit, room),
                    eos_token_id=[*body["stop_token_ids"], -1 if body.get("ignore_eos") else model.config.eos_token_id],
                    pad_token_id=0,
                    repetition_penalty=settings["repetition_penalty"],
                    do_sample=bool(sampling),
                    **sampling,
                )[0, len(body["prompt"]) :]
            choice = {"index": index, "token_ids": ids.tolist() if body.get("return_token_ids") else None}
            if body.get("logprobs") is not None:
                logits = model(torch.tensor([body["prompt"] + ids.tolist()[:-1]])).logits[0, -len(ids) :]
                choice["logprobs"] = {"token_logprobs": logits.log_softmax(-1)[range(len(ids)), ids].tolist()}
            choices.append(choice)
        return 200, {"choices": choices}


def main(record, model, *flags):
    Path(record).write_text(json.dumps({"pid": os.getpid(), "flags": flags, "environment": dict(os.environ)}))
    if os.environ.get("STAND_IN_FAULT") == "start":
        sys.exit(FAILED_START)
    server = Server(model)
    server.ignores_adapters = os.environ.get("STAND_IN_FAULT") == "adapters"

    class Handler(BaseHTTPRequestHandler):
        def serve(self):
            data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            is_broken = os.environ.get("STAND_IN_FAULT") == self.path
            status, reply = (500, b"{}") if is_broken else server.respond(self, data)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(reply)

        do_GET = do_POST = serve

        def log_message(self, *arguments):
            pass

    socketserver.UnixStreamServer(flags[-1].removeprefix("--uds="), Handler).serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
