"""How a converter says that it will not read a file."""


class Refused(Exception):
    """Its message has the cause and the cure. The caller adds the file's name."""
