"""The errors that users see."""


class FinepdfsError(Exception):
    """A problem that the user can fix. The message names the cause and the fix, and is shown without a traceback."""


class DocumentError(Exception):
    """One document can't be processed. It gets a ledger row, and the run goes on."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason


def create_missing_extra_error(what: str, extra: str) -> FinepdfsError:
    return FinepdfsError(f"{what} needs the `{extra}` extra. In the project's directory: pip install -e '.[{extra}]'")


def get_first_line(error: Exception) -> str:
    """Return the cause, without the long explanation that model libraries append."""
    return str(error).strip().partition("\n")[0]
