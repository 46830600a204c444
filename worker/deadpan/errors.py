"""The failures that deadpan expects. Any other exception is a fault, and stops the process."""


class DeadpanError(Exception):
    """Something the user can put right. The message is one line: the cause, then the way out."""


class BadRecordError(DeadpanError):
    """One record cannot be read. The message never quotes the record, because it reaches logs and headers."""


def first_line(error: Exception) -> str:
    """A library's error, cut to fit inside one of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(". ")
