"""Failures that a user or a model can act on. Each message names the cause and the fix."""

from typing import Literal


class KenError(Exception):
    exit_status = 1


class UsageError(KenError):
    """Wrong usage or settings."""

    exit_status = 2


class MissingKeyError(UsageError):
    """A provider needs a key, and no usable one is set."""


class AttachmentError(UsageError):
    """Something that was to go with a message cannot be read."""


class NotFoundError(UsageError):
    """What was named is not there."""


class ForbiddenError(UsageError):
    """What was named is not for a front end to show."""


class ConflictError(UsageError):
    """What was to be changed is no longer as the user saw it."""


class SessionBusyError(KenError):
    """Another process has the session open."""

    def __init__(self, session_id: str) -> None:
        super().__init__(
            f"Session {session_id} is open in another process. "
            f"Close it there, or work on a copy: ken session fork {session_id}"
        )
        self.session_id = session_id


class LimitError(KenError):
    """A turn ended early, with its history intact."""

    exit_status = 3


class ToolError(KenError):
    """A call failed. The message goes back to the model and the turn continues."""


class RefusedError(ToolError):
    """The gate, a hook or the user stopped a call before it ran."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason  # the user's own words on why, if there are any


ModelFault = Literal["transient", "overflow", "no_tools", "no_vision", "bad_call", "fatal"]


class ModelError(KenError):
    def __init__(
        self,
        message: str,
        fault: ModelFault = "fatal",
        retry_after: float | None = None,
        status: int | None = None,
    ) -> None:
        super().__init__(message)
        self.fault = fault
        self.retry_after = retry_after
        self.status = status  # of the HTTP response, if there was one
