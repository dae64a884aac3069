"""Turning each kind of document into Markdown. A kind's library is imported only when such a file is read."""
