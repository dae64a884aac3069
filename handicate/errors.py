"""Expected failures. Each message names the place, the cause and the cure."""

import os
import re

_SECRET_NAME = re.compile(r"(TOKEN|SECRET|PASSWORD|KEY|KEY_ID)$")


class HandicateError(Exception):
    """A failure that the command line shows as one message, with no traceback."""

    exit_code = 1


class InputError(HandicateError):
    """The user's config, files or arguments are wrong."""

    exit_code = 2


def redact(text: str) -> str:
    """Libraries and servers quote the credentials that they refuse."""
    secrets = {value.strip(): name for name, value in os.environ.items() if _SECRET_NAME.search(name)}
    for value in sorted(secrets, key=len, reverse=True):
        if len(value) >= 8:
            text = text.replace(value, f"${secrets[value]}")
    return re.sub(r"\bhf_[A-Za-z0-9]{30,}", "hf_...", text)


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote in ours."""
    lines = redact(str(error)).strip().splitlines()
    return lines[0][:300].rstrip(". ") if lines else type(error).__name__
