"""What a turn did to the workspace."""

from kenning.protocol.events.base import BaseEvent


class FilesChanged(BaseEvent, frozen=True):
    """Sent near the end of a turn that changed files, by tool or by command."""

    turn: int
    paths: list[str]
    not_covered: list[str] = []  # what undo cannot take back


ChangeEvent = FilesChanged
