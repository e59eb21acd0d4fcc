"""The errors that users are meant to read."""


class CrackflyError(Exception):
    """Bad input or a failed job. The message is one line that names the cause and the fix."""


class Cancelled(CrackflyError):
    """Raised by a progress callback to end the work that called it."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")
