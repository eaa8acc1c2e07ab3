"""Reads the code that the model is to see, by calls that the gate or a hook may refuse."""

import asyncio
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kenning.agent.context import Context
from kenning.features.guide import prompts
from kenning.features.guide.briefing import Briefing
from kenning.features.guide.excerpts import IDENTIFIER, Excerpt, choose
from kenning.features.guide.finding import NAMED, Finder
from kenning.features.guide.lately import Hunk, diff_commands, hunks_in
from kenning.features.guide.prompts import Task
from kenning.features.guide.source import Source, fenced, is_program, is_test, read_source
from kenning.features.guide.steps import Steps
from kenning.protocol.words import shorten
from kenning.workspace.paths import git_root

MAX_SUSPECTS = 3
LIKELY = 0.6  # of the best score
NEXT_WAY = 0.55  # what another way of asking about a suspect is worth, against the one before
SMALL_TOKENS = 120  # what a suspect uses is shown beside it, if it is no larger
LINE_UP_CHARACTERS = 200
CHANGED_LATELY = 2.0  # what the score of the only excerpt that was changed gains, times itself
MAX_DIFFED = 6  # files
MAX_DIFF_CHARACTERS = 500
_NARROW_FIRST = 3  # tries, before one with all the code in view
# Reading is most of the wait, and a small model is lost in more.
CODE_TOKENS = 600
SUSPECT_TOKENS = 1200  # for a bug: these are put to the model one at a time


class Gatherer:
    def __init__(self, context: Context, steps: Steps, briefing: Briefing, task: Task) -> None:
        self._steps, self._briefing, self._root = steps, briefing, context.root
        self.task = task
        self._is_open = context.gate.is_searchable
        self._budget = min(SUSPECT_TOKENS if task.is_repair else CODE_TOKENS, context.window // 4)
        self._words = " ".join([briefing.request, *briefing.attached_names])
        self._gathered_for: tuple[str, str] | None = None
        self._may_list = False
        self.finder = Finder(self._root, self._is_open)
        self.ranked: list[Excerpt] = []
        self.sources: list[Source] = []  # the best first
        self.lately: list[Hunk] | None = None  # until git has been asked

    async def look_around(self) -> None:
        self._may_list = not (await self._steps.call("list_files", depth=1)).is_error
        await asyncio.to_thread(self.finder.refresh)

    async def gather(self, failure: str = "") -> list[Source]:
        """Reads nothing again while the files and the failure are the same."""
        if self._gathered_for != (self._words, failure):
            self._gathered_for = self._words, failure
            self.ranked = await self._rank(self._words, failure)
            if failure and self.task.is_repair:
                await self._favour_changed()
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

    async def users_of(self, names: set[str]) -> list[Source]:
        """The files that use these names, of which the places that do are shown."""
        return await self._read(_showing(await asyncio.to_thread(self.finder.using, names)))

    def only_named_in(self, source: Source) -> str:
        """The function of this file that the request names, if there is just one."""
        own = (each for each in self.ranked if each.source.path == source.path and each.is_callable)
        names = {each.name for each in own if each.score >= NAMED} & {
            *IDENTIFIER.findall(self._words)
        }
        return names.pop() if len(names) == 1 else ""

    def overview(self) -> list[str]:
        """The map and the code, with the likeliest file nearest to the request."""
        files = self._may_list and self.finder.map([source.path for source in self.sources])
        code = [source.render() for source in reversed(self.sources)]
        return [f"The project's files: {files}", *code] if files else code

    async def _rank(self, words: str, failure: str = "") -> list[Excerpt]:
        briefing = self._briefing
        evidence = "\n".join([failure, briefing.pasted, briefing.objection])
        return await asyncio.to_thread(self.finder.rank, words, evidence, briefing.recent_files)

    async def _favour_changed(self) -> None:
        if self.lately is None:
            self.lately = await self._ask_git()
        changed = [each for each in self.ranked if any(hunk.is_in(each) for hunk in self.lately)]
        for excerpt in changed:
            excerpt.score *= 1 + CHANGED_LATELY / len(changed) ** 0.5
        self.ranked.sort(key=lambda excerpt: -excerpt.score)

    async def _ask_git(self) -> list[Hunk]:
        paths = dict.fromkeys(e.source.path for e in self.ranked if is_program(e.source.path))
        for command in diff_commands([*paths][:MAX_DIFFED]) if git_root(self._root) else []:
            if hunks := [*hunks_in(await self._steps.run_if_free(command))]:
                return hunks
        return []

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
            {
                "paths": [
                    source.path + ("" if source.is_whole else f":{lines.start + 1}-{lines.stop}")
                ]
            }
            for source, lines in wanted
        ]
        results = await self._steps.call_each("read_files", calls) if calls else []
        for (source, lines), result in zip(wanted, results, strict=True):
            if result.is_error:
                source.shown.difference_update(lines)
        return [source for source in sources if source.shown]


@dataclass(frozen=True)
class Approach:
    question: str
    sources: list[Source]  # all that the model is shown
    opening: str = ""  # of the code that it must write
    reasons: bool = False  # in a sentence, before it writes
    shuns_copying: bool = False
    is_hot: bool = False  # sampled, so that it differs from the try before


class Suspects:
    def __init__(self, gatherer: Gatherer, request: str) -> None:
        ranked, sources, self._lately = gatherer.ranked, gatherer.sources, gatherer.lately or []
        self._sources, self._mentioned = sources, set(IDENTIFIER.findall(request))
        self._is_long = not all(source.is_whole or is_test(source.path) for source in sources)
        shown = {source.path: source.shown for source in sources}
        read = [
            excerpt
            for excerpt in ranked
            if excerpt.source.path in shown and not is_test(excerpt.source.path)
            if shown[excerpt.source.path] >= excerpt.to_show
        ]
        self._named = [each for each in read if each.name and is_program(each.source.path)]
        # A script's statements and a file of settings can only be put to the model whole.
        self._is_narrow = bool(self._named) and self._named[0].score >= read[0].score
        self.functions = [each for each in self._named if each.is_callable]
        self.names = list(dict.fromkeys(each.name for each in self.functions))
        self.tests = [source for source in sources if is_test(source.path)][:1]

    @property
    def need_a_pick(self) -> bool:
        """Whether words alone point to several, in files too long to be rewritten as a whole."""
        return self._is_long and len(self.names) > 1 and self._named[0].score < NAMED

    @property
    def likely(self) -> list[Excerpt]:
        """The functions that are worth going through line by line."""
        return [e for e in self.functions if e.score >= self.functions[0].score * LIKELY]

    def line_up(self) -> list[str]:
        """Each by its first lines, which is enough to pick by and much quicker to read."""
        return [
            f"In {each.source.path}:\n{shorten(each.text, LINE_UP_CHARACTERS)}"
            for each in self.functions
        ]

    def approaches(self, picked: str, *, has_failure: bool) -> list[Approach]:
        """Only a failure tells a wrong guess. Without one, the request or the model must choose."""
        first = [each for each in self._named if each.name == picked][:1]
        suspects = list(dict.fromkeys([*first, *self._named]))[:MAX_SUSPECTS]
        scores = sorted((suspect.score for suspect in suspects), reverse=True)
        weighted = [
            (score * NEXT_WAY**number, approach)
            for score, suspect in zip(scores, suspects, strict=True)
            for number, approach in enumerate(self._about(suspect))
        ]
        narrow = [approach for _, approach in sorted(weighted, key=lambda pair: -pair[0])]
        is_sure = first or (self._is_narrow and (has_failure or scores[0] >= NAMED))
        wide = Approach(prompts.FIX_ANY, self._sources, reasons=True)
        again = Approach(prompts.FIX_ANY, self._sources, "", True, shuns_copying=True, is_hot=True)
        if not is_sure:
            return [wide, *narrow, again]
        return narrow if self._is_long else [*narrow[:_NARROW_FIRST], again]

    def _about(self, suspect: Excerpt) -> Iterator[Approach]:
        """With the test, and the small things that it uses."""
        used = [
            each
            for each in self._named
            if each.known_as & (suspect.uses - {suspect.name}) and each.tokens <= SMALL_TOKENS
            if each.is_callable or each.source is suspect.source
        ]
        view = [*_showing([suspect, *used]), *self.tests]
        # The fault may be in a constant that it uses, though less likely if the request names it.
        start = _opening(suspect)
        loose = start if all(each.is_callable for each in used) else ""
        opening = start if suspect.name in self._mentioned else loose
        fix, anew, why = (words.format(name=suspect.name) for words in prompts.FIX_ONE)
        change = "\n".join(hunk.text for hunk in self._lately if hunk.is_in(suspect))
        if 0 < len(change) <= MAX_DIFF_CHARACTERS:
            fix = f"{prompts.CHANGED_LATELY}\n{fenced(change, 'last.diff')}\n\n{fix}"
        yield Approach(fix, view, opening)
        yield Approach(anew, view, opening, shuns_copying=True)
        yield Approach(why, view, loose, reasons=True, shuns_copying=True, is_hot=True)


def _showing(excerpts: Sequence[Excerpt]) -> list[Source]:
    sources = {each.source.path: Source(each.source.path, each.source.text) for each in excerpts}
    for excerpt in excerpts:
        sources[excerpt.source.path].shown |= excerpt.to_show
    return list(sources.values())


def _opening(suspect: Excerpt) -> str:
    """A whole definition's start, with its parameters as far as a default, which may be the fault."""
    name = re.escape(suspect.name)
    pattern = rf"(?m)^[ \t]*((?![#@/*])\S[^\n(]*?)?\b{name}\b(\([^()=]*[^\s()=])?"
    found = re.search(pattern, textwrap.dedent(suspect.code))
    is_whole = not any(owner.name == suspect.name for owner in suspect.owners)
    return found[0].strip() if found and is_whole else ""
