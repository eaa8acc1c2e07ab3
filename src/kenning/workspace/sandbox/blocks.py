"""Tells from a command's output which of the sandbox's limits may have been in its way."""

import re

from kenning.workspace.sandbox.policy import HAS_MOUNTS

_NETWORK = (
    "the network is reached only through the proxy in $HTTPS_PROXY, so not by ssh, ping or a "
    "program that ignores it"
)
_WRITING = (
    "only the workspace and /tmp are writable, and not Kenning's settings or paths under a rule. "
    ".git is writable only for a foreground line that itself runs git"
)
_READING = "secret files and paths under a rule cannot be read"
_CREDENTIALS = "the user's credentials and keys are hidden"
_NO_WRITING = "the workspace is read-only, and there is no network"
_LEAVE = "If it must do that, run it again with outside_sandbox, which asks the user."
_CANNOT_WRITE = r"read-only file ?system|\bEROFS\b|resource busy|could not write index"
_NOT_PERMITTED = r"operation not permitted|\bEPERM\b"
_SIGNS = {
    _CANNOT_WRITE: _WRITING,
    r"network is unreachable|could not resolve|name resolution|name or service not known"
    r"|dns error|UnknownHost|\b(?:ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b|nodename nor servname": _NETWORK,
    # macOS gives this one error for whatever it denies.
    _NOT_PERMITTED: "privileged calls and some kinds of socket are not allowed"
    if HAS_MOUNTS
    else f"{_WRITING}; {_READING}; and a service on this machine needs a rule fetch(localhost:PORT)",
    r"permission denied|\bEACCES\b|sparse-checkout definition": _READING,
    r"unable to unlink": "git cannot replace a protected file, so it may have stopped half way: "
    "see `git status` before you commit",
    r"could not read username|failed to sign|\bE?401\b": _CREDENTIALS,
}


def explain_block(command: str, output: str, status: int | None, *, read_only: bool) -> str:
    """Empty if nothing suggests that the sandbox was in the way."""
    causes = [
        cause
        for sign, cause in _SIGNS.items()
        if (status or cause != _CREDENTIALS) and re.search(sign, output, re.IGNORECASE)
    ]
    if status and not causes and re.search(r"\b(ssh|scp|nc|ping)\b", command):
        causes = [_NETWORK]
    if status and not causes and re.search(r"/(tmp/|\.\w).*no such file", output, re.IGNORECASE):
        causes = [f"/tmp is not the user's, and {_CREDENTIALS}"]
    if status and not causes and "/dev/null" in command and not output.strip():
        causes = ["only the workspace and /tmp are writable"]
    if causes and read_only:
        return f"[This ran in the sandbox, where {_NO_WRITING}. Write only to /tmp.]"
    return f"[This ran in the sandbox, where {'; '.join(causes)}. {_LEAVE}]" if causes else ""


def explain_timeout(*, read_only: bool) -> str:
    return f"It ran in the sandbox, where {_NO_WRITING if read_only else _NETWORK}."
