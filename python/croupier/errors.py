"""A class for each status code. The message is the server's, or the client's own."""


class CroupierError(Exception):
    """Any failure of Croupier's. `code` is the name of its gRPC status code."""

    code = "UNKNOWN"


class InvalidArgumentError(CroupierError, ValueError):
    """A setting is out of range, a state is damaged, or samples do not fit their type."""

    code = "INVALID_ARGUMENT"


class NotFoundError(CroupierError, LookupError):
    """There is no such source, run, key or field."""

    code = "NOT_FOUND"


class AlreadyExistsError(CroupierError):
    """The dataset has a sample with this key."""

    code = "ALREADY_EXISTS"


class FailedPreconditionError(CroupierError, ValueError):
    """The request is sound, but contradicts the dataset, the run or the saved state."""

    code = "FAILED_PRECONDITION"


class OutOfRangeError(CroupierError, ValueError):
    """A position lies past the end of the epoch."""

    code = "OUT_OF_RANGE"


class ResourceExhaustedError(CroupierError):
    """A limit was passed, or the server's disk is full."""

    code = "RESOURCE_EXHAUSTED"


class AbortedError(CroupierError):
    """Another append kept the dataset for all of `retry_timeout`."""

    code = "ABORTED"


class UnavailableError(CroupierError, ConnectionError):
    """The server could not be reached in time."""

    code = "UNAVAILABLE"


class DeadlineExceededError(CroupierError, TimeoutError):
    """A trigger did not fire in time."""

    code = "DEADLINE_EXCEEDED"


class UnimplementedError(CroupierError):
    """The request or the saved state needs a later release."""

    code = "UNIMPLEMENTED"


class UnauthenticatedError(CroupierError, PermissionError):
    """The server needs a token, or does not know this one."""

    code = "UNAUTHENTICATED"


class PermissionDeniedError(CroupierError, PermissionError):
    """The token is read-only."""

    code = "PERMISSION_DENIED"


class DataLossError(CroupierError):
    """Stored or received data is damaged."""

    code = "DATA_LOSS"


_BY_CODE = {kind.code: kind for kind in CroupierError.__subclasses__()}


class TransformError(CroupierError):
    """A `sample_transform` has raised the exception that is this one's cause, or its process died.

    Attributes:
        key: The sample's key, or None if it is not known.
        epoch, step: Where the batch stands in the job.
    """

    key: int | None = None
    epoch: int
    step: int


def _from_status(code: str, message: bytes) -> CroupierError:
    error = _BY_CODE.get(code, CroupierError)(message.decode(errors="replace"))
    error.code = code
    return error
