"""Who is asking. A front end makes a `Caller`, so that nothing below it looks at the process."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from kenning.protocol.errors import UsageError


class Caller(Struct, frozen=True):
    folder: Path | None  # where they are; None if that folder is gone
    environment: Mapping[str, str]
    can_ask: bool = False  # whether somebody answers questions

    @classmethod
    def of_process(cls) -> "Caller":
        try:
            return cls(Path.cwd(), os.environ)
        except FileNotFoundError:
            return cls(None, os.environ)

    @property
    def is_model(self) -> bool:
        """Whether a model's command started this process."""
        return "KEN_SESSION" in self.environment

    def require_user(self, action: str) -> None:
        if self.is_model:
            raise UsageError(
                f"A command run by the assistant may not {action} (KEN_SESSION is set). "
                "The user can do it from their own terminal."
            )
