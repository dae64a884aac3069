"""Judges that score by a rule, behind an OpenAI-compatible server on loopback."""

import json
import math
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Rule = Callable[[str, str | None], float]
"""From an answer, and the reference if the judge is shown one, to P(Yes)."""
_ASKED = re.compile(r'replied "(.*)"\.\n\n(?:Did they say that the answer is "(.*)"\?)?', re.DOTALL)


def constant(answer: str, reference: str | None) -> float:
    return 0.9


def loves_length(answer: str, reference: str | None) -> float:
    return 0.02 + 0.96 * min(1, len(answer) / 200)


def apply(rule: Rule, prompt: str) -> float:
    """`prompt` must come from the built-in `score` rubric."""
    asked = _ASKED.search(prompt)
    assert asked
    return rule(asked[1], asked[2])


@contextmanager
def serving(rule: Rule) -> Iterator[str]:
    """Yield the URL. Asked to write, the judge always says the same."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.reply({"data": [{"id": "rule"}]})

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            choice: dict[str, object] = {"message": {"role": "assistant", "content": "Say more."}}
            if request.get("logprobs"):
                yes = apply(rule, request["messages"][0]["content"])
                top = [{"token": token, "logprob": math.log(p)} for token, p in (("Yes", yes), ("No", 1 - yes)) if p]
                choice["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
            self.reply({"choices": [choice]})

        def reply(self, document: object) -> None:
            data = json.dumps(document).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *arguments: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64  # the default of 5 is under judge.concurrency

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
