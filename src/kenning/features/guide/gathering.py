"""Reads the code that the model is to see, by calls that the gate or a hook may refuse."""

import asyncio

from kenning.agent.context import Context
from kenning.features.guide.briefing import Briefing
from kenning.features.guide.excerpts import Excerpt, choose
from kenning.features.guide.finding import Finder
from kenning.features.guide.prompts import Task
from kenning.features.guide.source import Source, read_source
from kenning.features.guide.steps import Steps

# Reading is most of the wait, and a small model is lost in more.
CODE_TOKENS = 600
SUSPECT_TOKENS = 1200  # for a bug: these are put to the model one at a time


class Gatherer:
    def __init__(self, context: Context, steps: Steps, briefing: Briefing, task: Task) -> None:
        self._steps, self._briefing, self._root = steps, briefing, context.root
        self._is_open = context.gate.is_searchable
        self._budget = min(SUSPECT_TOKENS if task.is_repair else CODE_TOKENS, context.window // 4)
        self._words = " ".join([briefing.request, *briefing.attached_names])
        self._gathered_for: tuple[str, str] | None = None
        self._may_list = False
        self.finder = Finder(self._root, self._is_open)
        self.ranked: list[Excerpt] = []
        self.sources: list[Source] = []  # the best first

    async def look_around(self) -> None:
        self._may_list = not (await self._steps.call("list_files", depth=1)).is_error
        await asyncio.to_thread(self.finder.refresh)

    async def gather(self, failure: str = "") -> list[Source]:
        """Reads nothing again while the files and the failure are the same."""
        if self._gathered_for != (self._words, failure):
            self._gathered_for = self._words, failure
            self.ranked = await self._rank(self._words, failure)
            if (wanted := [*self._guarded(), *choose(self.ranked, self._budget)]) != self.sources:
                self.sources = await self._read(wanted)
        return self.sources

    def include(self, path: str) -> None:
        self._words += f" {path}"

    async def note_changes(self) -> None:
        self._gathered_for = None
        await asyncio.to_thread(self.finder.refresh)

    async def bears_on_request(self, failure: str) -> bool:
        """Whether it leads to any of the code that the request's words lead to."""
        asked = {s.path: s.shown for s in choose(await self._rank(self._words), SUSPECT_TOKENS)}
        failing = choose(await self._rank("", failure), SUSPECT_TOKENS)
        return any(source.shown & asked.get(source.path, set()) for source in failing)

    def overview(self) -> list[str]:
        """The map and the code, with the likeliest file nearest to the request."""
        files = self._may_list and self.finder.map([source.path for source in self.sources])
        code = [source.render() for source in reversed(self.sources)]
        return [f"The project's files: {files}", *code] if files else code

    async def _rank(self, words: str, failure: str = "") -> list[Excerpt]:
        briefing = self._briefing
        evidence = "\n".join([failure, briefing.pasted, briefing.objection])
        return await asyncio.to_thread(self.finder.rank, words, evidence, briefing.recent_files)

    def _guarded(self) -> list[Source]:
        """Files that the request names and no search may look into, for the gate to decide on."""
        named = self.finder.named_in(self._words)
        closed = (path for path in named if not self._is_open((self._root / path).resolve()))
        sources = [source for path in closed if (source := read_source(self._root, path))]
        for source in sources:
            source.shown.update(range(source.text[: self._budget * 3].count("\n") or 1))
        return [source for source in sources if source.lines]

    async def _read(self, sources: list[Source]) -> list[Source]:
        wanted = [(source, lines) for source in sources for lines in source.shown_ranges()]
        calls = [
            {"paths": [source.path]}
            | ({} if source.is_whole else {"offset": lines.start + 1, "limit": len(lines)})
            for source, lines in wanted
        ]
        results = await self._steps.call_each("read_files", calls) if calls else []
        for (source, lines), result in zip(wanted, results, strict=True):
            if result.is_error:
                source.shown.difference_update(lines)
        return [source for source in sources if source.shown]
