"""Servers that tests start on loopback."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from helpers import POLICY

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def listening(handler):
    """Run a request handler on a free loopback port, and yield the URL."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.handle_error = lambda *arguments: None  # a client that gave up has closed its socket
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def http_server(respond):
    """Serve `respond(request, body) -> (status, bytes[, headers])`, and yield the URL."""

    class Handler(BaseHTTPRequestHandler):
        def serve(self):
            status, data, *headers = respond(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(data),
                **dict(*headers),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(data)

        do_GET = do_POST = do_HEAD = serve

        def log_message(self, *arguments):
            pass

    with listening(Handler) as url:
        yield url


def forward(url, data):
    """The status and body of a real server's reply."""
    call = urllib.request.Request(url, data or None, {"Content-Type": "application/json"})
    try:
        with DIRECT.open(call, timeout=120) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


@contextmanager
def proxy(upstream, fault=lambda request, body: None):
    """Pass calls to a real server, except where `fault` returns a reply. Yield the URL and the chat requests seen."""
    seen = []

    def respond(request, data):
        if data:
            seen.append(json.loads(data))
            if reply := fault(request, json.loads(data)):
                return reply
        return forward(upstream + request.path, data)

    with http_server(respond) as url:
        yield url, seen


def find_llama_server():
    installed = Path(__file__).parents[2] / ".tools" / "llama" / "bin"
    return shutil.which("llama-server", path=os.pathsep.join([str(installed), os.environ["PATH"]]))


@contextmanager
def llama_server(program, folder):
    write_gguf(POLICY, folder / "judge.gguf")
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [program, "-m", folder / "judge.gguf", "--alias", POLICY, "--host", "127.0.0.1", "--port", str(port)]
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen([*command, "--jinja", "--offline", "-c", "2048", "-np", "2"], stdout=log, stderr=log)
    try:
        for _ in range(600):
            assert process.poll() is None, (folder / "log").read_text()
            try:
                DIRECT.open(f"{url}/health", timeout=5).close()
                break
            except OSError:
                time.sleep(0.1)
        yield url
    finally:
        process.kill()
        process.wait()


def write_gguf(name, path):
    """Convert a model of SmolLM2's family for llama.cpp."""
    import gguf
    from huggingface_hub import snapshot_download
    from safetensors.torch import load_file

    source = Path(snapshot_download(name, allow_patterns=["*config.json", "tokenizer.json", "model.safetensors"]))
    config, tokenizer = (json.loads((source / file).read_bytes()) for file in ("config.json", "tokenizer.json"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    vocabulary, special = tokenizer["model"]["vocab"], {token["id"] for token in tokenizer["added_tokens"]}

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([3 if index in special else 1 for index in range(len(vocabulary))])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for key, tensor in load_file(source / "model.safetensors").items():
        array = tensor.float().numpy()
        if count := heads.get(key.split(".")[-2]):  # llama.cpp interleaves the rotary halves of q and k
            array = array.reshape(count, 2, -1, array.shape[1]).swapaxes(1, 2).reshape(array.shape)
        writer.add_tensor(
            names.get_name(key, try_suffixes=(".weight",)), array.astype("float16") if array.ndim == 2 else array
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
