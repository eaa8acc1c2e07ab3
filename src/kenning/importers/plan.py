"""What an import will do, worked out without writing anything."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from kenning.protocol.errors import KenError


@dataclass(frozen=True)
class Step:
    what: str
    target: str
    apply: Callable[[], None]
    is_first: bool = False


@dataclass
class Section:
    """All that comes from one assistant."""

    name: str
    sources: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    already: int = 0  # things that Kenning has


class Plan:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.sections: list[Section] = []
        self.current = Section("")

    def begin(self, name: str, source: Path) -> None:
        known = next((section for section in self.sections if section.name == name), None)
        self.current = known or Section(name)
        self.sections += [] if known else [self.current]
        self.current.sources.append(self.shown(source))

    def add(self, what: str, target: Path, apply: Callable[[], None]) -> None:
        self.current.steps.append(Step(what, self.shown(target), apply))

    def add_first(self, what: str, apply: Callable[[], None]) -> None:
        """A step that the others depend on."""
        self.current.steps.append(Step(what, "", apply, is_first=True))

    def have(self, count: int = 1) -> None:
        self.current.already += count

    def note(self, text: str) -> None:
        self.current.notes += [] if text in self.current.notes else [text]

    def leave(self, what: str, why: str) -> None:
        line = f"{what}: {why}"
        self.current.left_out += [] if line in self.current.left_out else [line]

    @contextmanager
    def trying(self) -> Iterator[None]:
        """One broken file does not stop the rest."""
        try:
            yield
        except KenError as error:
            self.current.errors.append(str(error))
        except OSError as error:
            self.current.errors.append(f"{error.filename}: {error.strerror}.")

    def shown(self, path: Path) -> str:
        home = Path.home()
        if self.root in path.parents and self.root != home:
            return str(path.relative_to(self.root))
        return str("~" / path.relative_to(home) if home in path.parents else path)

    def apply(self) -> None:
        steps = [(section, step) for section in self.sections for step in section.steps]
        for section, step in sorted(steps, key=lambda pair: not pair[1].is_first):
            self.current = section
            with self.trying():
                step.apply()
