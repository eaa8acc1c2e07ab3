"""A file's next contents, kept aside until they replace it in one step."""

import errno
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kenning.protocol.errors import KenError
from kenning.store.folders import cache_folder


@contextmanager
def draft_of(path: Path, content: bytes) -> Iterator[Callable[[], None]]:
    """Yields the function that puts it in place, with the old file's owner, mode and attributes."""
    exists = path.exists()
    if exists and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))
    with blank_draft(path, 0o600 if exists else 0o666) as (descriptor, draft, commit):
        with open(descriptor, "wb", closefd=False) as file:
            file.write(content)
        if exists:
            with suppress(PermissionError):
                os.chown(descriptor, path.stat().st_uid, path.stat().st_gid)
            import shutil  # which no hook needs

            shutil.copystat(path, draft)
            os.utime(descriptor, _times_after(path, len(content)))
        yield commit


@contextmanager
def blank_draft(path: Path, mode: int) -> Iterator[tuple[int, Path, Callable[[], None]]]:
    """Yields its descriptor, a path to it, and the function that puts it in place."""
    name = path.with_name(f".ken-{os.urandom(6).hex()}.tmp")
    descriptor, draft = _open(name, mode)

    def commit() -> None:
        nonlocal name
        if draft != name:
            name = _name(descriptor, draft, name)
        name.replace(path)

    try:
        yield descriptor, draft, commit
    finally:
        os.close(descriptor)
        name.unlink(missing_ok=True)


def _times_after(path: Path, size: int) -> tuple[float, float]:
    """The times for a new version, such that Python does not run stale bytecode for it."""
    now, old = time.time(), path.stat()
    looks_the_same = path.suffix == ".py" and old.st_size == size and int(old.st_mtime) >= int(now)
    return now, int(old.st_mtime) + 1 if looks_the_same else now


def _name(descriptor: int, draft: Path, beside: Path) -> Path:
    """Gives a draft a name, outside the workspace if it can, so that it can replace a file."""
    # Passing a descriptor makes `link` follow the link under /proc.
    with suppress(OSError, KenError):
        os.link(draft, aside := cache_folder("drafts") / beside.name, src_dir_fd=descriptor)
        return aside
    os.link(draft, beside, src_dir_fd=descriptor)
    return beside


def _open(name: Path, mode: int) -> tuple[int, Path]:
    """Opens a draft, without a name where Linux allows that, so that a kill leaves nothing."""
    try:
        descriptor = os.open(name.parent, os.O_TMPFILE | os.O_WRONLY, mode)
    except (AttributeError, OSError):
        return os.open(name, os.O_CREAT | os.O_EXCL | os.O_WRONLY, mode), name
    return descriptor, Path(f"/proc/self/fd/{descriptor}")
