"""Serving the champion as a command."""

import os
import re
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from handicate.cli.options import StoreAddress
from handicate.errors import InputError


def serve(
    store: StoreAddress,
    vllm_url: Annotated[str, typer.Option(help="A vLLM server of the base model that loads LoRAs at run time.")],
    name: Annotated[str, typer.Option(help="The model name that clients give.")] = "champion",
    adapter_dir: Annotated[
        Path | None, typer.Option(help="A folder that vLLM sees under the same path. Default: a temporary one.")
    ] = None,
    system_prompt: Annotated[bool, typer.Option(help="Give the run's system prompt to a chat that has none.")] = True,
    poll_seconds: Annotated[float, typer.Option(min=0.05, max=3600, help="Between looks at the store.")] = 10,
    host: Annotated[str, typer.Option(help="Where to listen. Empty: everywhere.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8080,
) -> None:
    """Serve the champion under one name, through vLLM, and follow each promotion and rollback."""
    from handicate.config.schema import api_root
    from handicate.models.engines.vllm.client import KEY_VARIABLE, Client
    from handicate.serving.follower import Follower
    from handicate.serving.proxy import Proxy
    from handicate.store.store import Store

    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII):
        raise InputError("--name: use up to 64 letters, digits, dots, hyphens and underscores.")
    try:
        url = api_root(vllm_url)
    except ValueError as error:
        raise InputError(f"--vllm-url {error}.") from None
    client = Client(f"The server at {url}", url, os.environ.get(KEY_VARIABLE))
    with tempfile.TemporaryDirectory() as temporary:
        follower = Follower(Store(store), client, name, adapter_dir or Path(temporary))
        Proxy(follower, url, poll_seconds, adds_system_prompt=system_prompt).run(host, port)
