"""The failures of a server that change what happens next."""

from kenning.protocol.errors import ToolError


class DisconnectedError(ToolError):
    """The server is gone. A request in flight may have taken effect, so it is never repeated."""


class ForgottenError(DisconnectedError):
    """An HTTP server no longer knows our session, and refused the request without running it."""


class LoginNeededError(ToolError):
    pass
