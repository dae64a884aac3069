"""Taking a kept round away, in a form that a server can load."""
