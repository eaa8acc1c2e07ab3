"""The sandbox on macOS. Its profile has not been run on a Mac."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from kenning.workspace.sandbox.policy import Policy, SandboxedCommand

_PROGRAM = "/usr/bin/sandbox-exec"
_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))
"""


def problem() -> str | None:
    try:
        trial = subprocess.run([_PROGRAM, "-p", _BASE, "/usr/bin/true"], capture_output=True)
    except OSError as error:
        return f"{_PROGRAM} cannot start: {error.strerror}. It comes with macOS."
    if trial.returncode == 0:
        return None
    cause = trial.stderr.decode(errors="replace").strip()
    return f"sandbox-exec failed ({cause}). Start Kenning outside any other sandbox."


@contextmanager
def confined(argv: Sequence[str], policy: Policy, scratch: Path) -> Iterator[SandboxedCommand]:
    grants = [
        *((path, "allow file-read*") for path in policy.visible),
        *((p, "allow file-read* file-write*") for p in [*policy.writable, policy.cache, scratch]),
        *((path, "deny file-write*") for path in [*policy.read_only, *policy.reserved]),
        *((path, "deny file-read* file-write*") for path in policy.hidden),
    ]
    grants.sort(key=lambda grant: len(grant[0].parts))  # the last rule that matches decides
    rules = [(path, action, "subpath") for path, action in grants]
    rules += [(path, "deny file-write-unlink", "literal") for path in policy.pinned]
    # Paths go in as parameters, so that no name can be read as part of the profile.
    profile, parameters = _BASE, []
    for number, (path, action, extent) in enumerate(rules):
        profile += f'({action} ({extent} (param "P{number}")))\n'
        parameters.append(f"-DP{number}={path}")
    yield SandboxedCommand(
        [_PROGRAM, "-p", profile, *parameters, "--", *argv], policy.variables(scratch)
    )
