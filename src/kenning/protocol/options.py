from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from kenning.config.schema import EFFORTS, Effort
from kenning.protocol.effects import MODES, Mode
from kenning.protocol.errors import UsageError


class Options(Struct, frozen=True, kw_only=True):
    """How one session departs from the settings."""

    agent: str | None = None
    model: str | None = None
    effort: Effort | None = None
    mode: Mode | None = None
    allow: Sequence[str] = ()
    add_dirs: Sequence[Path | str] = ()
    max_steps: int | None = None  # for each turn
    max_cost: float | None = None  # US dollars, for each turn
    # Whether somebody answers questions. If not, a call that would ask is refused.
    can_ask: bool = False
    confirm_downloads: bool = False  # whether the download of a large model is a question first

    def __post_init__(self) -> None:
        for name, value, known in (("mode", self.mode, MODES), ("effort", self.effort, EFFORTS)):
            if value is not None and value not in known:
                raise UsageError(f"There is no {name} {value!r}. Choose from: {', '.join(known)}.")
        if isinstance(self.allow, str) or isinstance(self.add_dirs, str):
            raise UsageError("`allow` and `add_dirs` take lists.")
