"""Puts files, links and folders into given states."""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from kenning.workspace.checkpoints.looking import state_of, status_of
from kenning.workspace.checkpoints.states import Change, State, is_folder, same
from kenning.workspace.checkpoints.vault import Vault


def restore(vault: Vault, writes: Sequence[Change]) -> None:
    """All or nothing. No file is ever half-written, and none that has just changed is replaced."""
    with _opened_up(writes):
        _write_or_take_back(vault, writes)


@contextmanager
def _opened_up(writes: Sequence[Change]) -> Iterator[None]:
    """Makes read-only folders writable meanwhile. One that changes itself is left to `_write`."""
    folders = {os.path.dirname(change.path) for change in writes}
    with ExitStack() as stack:
        for folder in folders.difference(change.path for change in writes):
            status = status_of(folder)
            if status and stat.S_ISDIR(status.st_mode) and not status.st_mode & stat.S_IWUSR:
                with suppress(PermissionError):  # it is another user's
                    os.chmod(folder, status.st_mode | stat.S_IWUSR)
                    stack.callback(os.chmod, folder, status.st_mode)
        yield


def _write_or_take_back(vault: Vault, writes: Sequence[Change]) -> None:
    try:
        _write(vault, writes)
    except BaseException:
        back = [Change(c.path, state_of(vault, c.path), c.before) for c in writes]
        ours = [
            b for b, c in zip(back, writes, strict=True) if not b.before or same(b.before, c.after)
        ]
        with suppress(OSError):
            _write(vault, [change for change in ours if not same(change.before, change.after)])
        raise


def _write(vault: Vault, writes: Sequence[Change]) -> None:
    top_down = sorted(writes, key=lambda change: change.path)
    for change in top_down:
        if is_folder(change.before):  # it may be read-only, and gets its own mode last
            os.chmod(change.path, os.lstat(change.path).st_mode | stat.S_IRWXU)
    for change in reversed(top_down):
        if is_folder(change.before) and not is_folder(change.after):
            os.rmdir(change.path)
        elif change.before and not is_folder(change.before) and _is_removed(change):
            _expect(vault, change)
            os.unlink(change.path)
    for change in top_down:
        if is_folder(change.after):
            os.makedirs(change.path, stat.S_IRWXU, exist_ok=True)
        elif change.after:
            os.makedirs(os.path.dirname(change.path), exist_ok=True)
            if not is_folder(change.before):
                _expect(vault, change)
            _put(change.path, change.after, vault.content(change.after))
    for change in reversed(top_down):
        if change.after and is_folder(change.after):
            os.chmod(change.path, stat.S_IMODE(change.after.mode))


def _is_removed(change: Change) -> bool:
    return change.after is None or is_folder(change.after)


def _expect(vault: Vault, change: Change) -> None:
    if not same(state_of(vault, change.path), change.before):
        raise OSError(errno.EBUSY, "It changed just now", change.path)


def _put(path: bytes, state: State, content: bytes) -> None:
    present = status_of(path)
    if present and state.linked and present.st_nlink > 1 and stat.S_ISREG(present.st_mode):
        with open(path, "r+b") as file:  # a rename would part it from its other names
            file.write(content)
            file.truncate()
        os.chmod(path, stat.S_IMODE(state.mode))
        return
    draft = os.path.join(os.path.dirname(path), f".ken-{os.urandom(6).hex()}.tmp".encode())
    try:
        if stat.S_ISLNK(state.mode):
            os.symlink(content, draft)
        else:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(content)
            if present:
                with suppress(PermissionError):
                    os.chown(draft, present.st_uid, present.st_gid)
            os.chmod(draft, stat.S_IMODE(state.mode))
        os.replace(draft, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from error
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
