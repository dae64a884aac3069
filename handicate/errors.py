"""Expected failures. Each message names the place, the cause and the cure."""


class HandicateError(Exception):
    """A failure that the command line shows as one message, with no traceback."""

    exit_code = 1


class InputError(HandicateError):
    """The user's config, files or arguments are wrong."""

    exit_code = 2


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote in ours."""
    lines = str(error).strip().splitlines()
    return lines[0][:300].rstrip(". ") if lines else type(error).__name__
