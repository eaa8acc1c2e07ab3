from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from kenning.config.schema import Effort
from kenning.protocol.effects import Mode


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
