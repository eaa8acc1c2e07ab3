"""Recognises in a command's output that the sandbox stopped it, and says so to the model."""

import re

_NO_NETWORK = "there is no network, and only servers started in the sandbox can be reached"
_READ_ONLY = (
    "only the workspace and $TMPDIR are writable, and not .git, Kenning's settings or paths "
    "under a rule"
)
_SIGNS = {
    r"read-only file ?system|EROFS|resource busy|could not write index": _READ_ONLY,
    r"network is unreachable|could not resolve|name resolution|name or service not known"
    r"|connection refused|(failed to|couldn't|could not|cannot|unable to) connect|dns error"
    r"|ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|nodename nor servname": _NO_NETWORK,
    r"operation not permitted|EPERM": "privileged calls and some kinds of socket are not allowed",
    r"permission denied|EACCES": "secret files and paths under a rule cannot be read",
}
_ADVICE = "If it must do that, run it again with outside_sandbox, which asks the user."


def explain_block(command: str, output: str, status: int | None) -> str:
    """Empty if nothing suggests that the sandbox was in the way."""
    causes = [cause for sign, cause in _SIGNS.items() if re.search(sign, output, re.IGNORECASE)]
    if not causes and re.search(r"\bgit stash(?! +(list|show))", command):
        causes = [_READ_ONLY]  # it fails without a word, and the rest of the line runs on
    if status and not causes and re.search(r"://|\b(curl|wget|ssh|nc|ping)\b", command):
        causes = [_NO_NETWORK]
    if status and not causes and re.search(r"/(tmp/|\.\w).*no such file", output, re.IGNORECASE):
        causes = ["/tmp is private, and credential folders are hidden"]
    if status and not causes and "/dev/null" in command and not output.strip():
        causes = ["there is no network, and only the workspace and $TMPDIR are writable"]
    return f"[This ran in the sandbox, where {'; '.join(causes)}. {_ADVICE}]" if causes else ""
