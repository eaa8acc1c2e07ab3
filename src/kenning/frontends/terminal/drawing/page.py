"""The finished rows that wait to be printed, and the spacing between them."""

from collections import deque
from collections.abc import Callable

from rich.text import Text

from kenning.frontends.terminal.drawing.rows import to_ansi

KEPT_FOLDS = 50


class Page:
    def __init__(self, columns: Callable[[], int]) -> None:
        self._columns = columns
        self._unprinted: list[str] = []
        self._kind = ""
        self._open_panel: object = None
        self._folds: deque[Callable[[int], list[Text]]] = deque(maxlen=KEPT_FOLDS)

    @property
    def width(self) -> int:
        return self._columns() - 1  # terminals differ in what they do with the last column

    def add(self, kind: str, rows: list[Text]) -> None:
        """A blank row parts rows of different kinds."""
        if rows:
            closing = [Text("╰─", "dim")] if self._open_panel else []
            self._open_panel = None
            self._unprinted += map(to_ansi, [*closing, *self.gap_before(kind), *rows])
            self._kind = kind

    def gap_before(self, kind: str) -> list[Text]:
        return [Text()] if self._kind not in (kind, "") else []

    def open_panel(self, owner: object, rows: list[Text]) -> None:
        """Starts a panel that `extend_panel` can go on with, unless other rows come first."""
        self.add("panel", rows)
        self._open_panel = owner

    def is_open(self, owner: object) -> bool:
        return self._open_panel == owner

    def extend_panel(self, rows: list[Text], *, close: bool = False) -> None:
        self._unprinted += map(to_ansi, rows)
        if close:
            self._open_panel = None

    def fold(self, whole: Callable[[int], list[Text]]) -> None:
        """Remembers how to draw, at a given width, something that was shown in part."""
        self._folds.append(whole)

    def unfold(self) -> bool:
        """Prints the newest fold in full. False if none is left."""
        if not self._folds:
            return False
        self.add(f"fold {len(self._folds)}", self._folds.pop()(self.width))
        return True

    def clear(self) -> None:
        self._unprinted, self._kind, self._open_panel = ["\x1b[2J\x1b[H"], "", None
        self._folds.clear()

    def take(self) -> str:
        rows, self._unprinted = self._unprinted, []
        return "".join(f"{row}\r\n" for row in rows)
