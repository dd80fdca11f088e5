"""The error that users are meant to read."""


class UserError(Exception):
    """Bad usage or input. The message is one line that names the cause; the exit status is 2."""
