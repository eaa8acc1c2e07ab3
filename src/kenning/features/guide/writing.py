"""Has the model write code, and works out from it the new text of each file."""

from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import msgspec
from msgspec.structs import replace

from kenning.agent.context import Context
from kenning.features.guide import prompts
from kenning.features.guide.briefing import Briefing
from kenning.features.guide.callers import changed_headings, mend_uses
from kenning.features.guide.doubts import Review
from kenning.features.guide.excerpts import identifiers_in
from kenning.features.guide.flaws import SYNTAX_ERROR, is_cosmetic, missing_imports, problem_in
from kenning.features.guide.gathering import Approach, Gatherer, Suspects
from kenning.features.guide.parts import partial_versions
from kenning.features.guide.placing import Intent, place, with_imports
from kenning.features.guide.reach import is_subject, lost_names, new_name
from kenning.features.guide.source import Source, fence_for, fenced, is_test, label_for
from kenning.features.guide.steps import Steps
from kenning.protocol.errors import ModelError
from kenning.protocol.events import Progress
from kenning.protocol.messages import estimate_tokens

RETRY_TEMPERATURE = 0.7
COPY_PENALTY = 2.5  # enough to stop a copy only where the model was in doubt
MAX_PARTS = 5
MAX_CALLING_FILES = 8
STRICT_TRIES = 3  # after these, a fix may work around the fault
# Beyond the length of what is rewritten. A reply that goes on for longer is a loop.
FIX_TOKENS, NEW_CODE_TOKENS = 300, 1500


@dataclass(frozen=True)
class Rewrite:
    source: Source
    text: str
    code: str = field(default="", compare=False)  # as the model wrote it

    def problem(self, request: str = "") -> str:
        return problem_in(self.source.path, self.source.text, self.text, request)

    def in_parts(self) -> "list[Rewrite]":
        """Each of its parts as a rewrite of its own."""
        texts = partial_versions(self.source.text, self.text)
        alone = (Rewrite(self.source, text) for text in texts if text != self.text)
        return [one for one in alone if one.is_worth_a_try][:MAX_PARTS]

    def fewer_calls(self, names: set[str]) -> bool:
        """Whether it does without one of these functions, and calls none of them in its place."""
        gains = [self.text.count(f"{name}(") - self.source.text.count(f"{name}(") for name in names]
        return min(gains, default=0) < 0 and max(gains) <= 0

    @property
    def is_worth_a_try(self) -> bool:
        return not (self.problem() or self.is_cosmetic)

    @property
    def is_cosmetic(self) -> bool:
        return is_cosmetic(self.source.path, self.source.text, self.text)


@dataclass(frozen=True)
class Attempt:
    number: int  # from 0
    failure: str = ""  # what fails now, in words for the model
    setback: str = ""  # what was wrong with the code of the attempt before


class Writer:
    def __init__(
        self, context: Context, steps: Steps, briefing: Briefing, gatherer: Gatherer
    ) -> None:
        self._context, self._steps, self._briefing = context, steps, briefing
        self._gatherer, self._task = gatherer, gatherer.task
        self._last_code = ""
        self._doomed: list[str] = []  # the names that the request wants removed
        self.left_behind: dict[str, set[str]] = {}  # files that use a changed name as before
        self._picked: str | None = None  # the suspect that the model named
        self._reviewed: set[tuple[str, str]] = set()  # each suspect's path and code

    async def write(self, attempt: Attempt) -> list[Rewrite]:
        """Only of files that would differ."""
        is_fix = self._task.is_repair and self._gatherer.sources
        rewrites = await (self._fix(attempt) if is_fix else self._change(attempt))
        return [rewrite for rewrite in rewrites if rewrite.text != rewrite.source.text]

    async def guesses(self, failure: str, *, if_over: int = 0) -> AsyncGenerator[Rewrite]:
        """Changes to one line of the next suspect, `if_over` so many tokens long. Most are wrong."""
        context, suspects = self._context, Suspects(self._gatherer, self._briefing.request)
        left = (e for e in suspects.likely if (e.source.path, e.code) not in self._reviewed)
        suspect = next(left, None)
        if not suspect or estimate_tokens(suspect.code) <= if_over:
            return
        source = suspect.source
        self._reviewed.add((source.path, suspect.code))
        question = prompts.FIX_UNSEEN.format(name=suspect.name, path=source.path)
        about = source.about(suspect.name, suspect.docstring)
        request = self._briefing.ask([*_rendered(suspects.tests), failure], about + question)
        dictation = await context.model.dictation(request, context.emit)
        if not (dictation and self._steps.may_write(source.path)):
            return
        small = (s for s in self._gatherer.sources if s.path == source.path and s.is_whole)
        review = Review(suspect, next(small, source).shown, dictation)
        context.emit(Progress(label := f"Checking {suspect.name} line by line"))
        try:
            # The next request restarts the engine, or says what is wrong.
            with suppress(ModelError):
                async for text in review.versions():
                    if (guess := Rewrite(source, text)).is_worth_a_try:
                        yield guess
        finally:
            context.emit(Progress(label, finished=True))

    async def _fix(self, attempt: Attempt) -> list[Rewrite]:
        """One file changes, and never a test while there is other code."""
        suspects = Suspects(self._gatherer, self._briefing.request)
        if self._picked is None and not attempt.failure and suspects.need_a_pick:
            shown = suspects.line_up()
            picks = await self._pick(shown, prompts.PICK_SUSPECT, "functions", suspects.names, 1)
            self._picked = "".join(picks)
        ways = suspects.approaches(self._picked or "", has_failure=bool(attempt.failure))
        way = ways[min(attempt.number, len(ways) - 1)]
        targets = [source for source in way.sources if not is_test(source.path)] or way.sources
        code = await self._ask_for_code(_rendered(way.sources), way, targets[0], attempt)
        # A reply does not say which file it is for, and only code shows that by its names.
        candidates = [targets[0], *(source for source in targets[1:] if source.is_code)]
        rewrites = (self._placed(source, code, way.sources) for source in candidates if code)
        # Code that stops calling another suspect has most likely worked around that one's fault.
        kept = set(suspects.names) if attempt.failure and attempt.number < STRICT_TRIES else set()
        return [r for r in rewrites if not (r.is_cosmetic or r.fewer_calls(kept))][:1]

    async def _change(self, attempt: Attempt) -> list[Rewrite]:
        """The files that the request is about come first, and may make the others needless."""
        gatherer, request = self._gatherer, self._briefing.request
        is_meant = partial(is_subject, request=request, named=gatherer.finder.named_in(request))
        subjects = list(filter(is_meant, gatherer.sources))
        is_narrow = bool(subjects) and self._task.kind != "create"
        is_narrow &= gatherer.finder.is_large or not attempt.failure
        in_view = subjects if is_narrow and gatherer.finder.is_large else []
        paths = await self._pick_paths(in_view or gatherer.sources)
        for path in set(paths) - {source.path for source in gatherer.sources}:
            if gatherer.finder.named_in(path):
                gatherer.include(path)
                await gatherer.gather()
        if self._task.kind == "remove":
            self._doomed = await self._pick_doomed()
        known = {source.path: source for source in gatherer.sources}
        picked = [known.get(path) or Source(path, "") for path in paths]
        rank = {path: number for number, path in enumerate(known)}
        picked.sort(key=lambda s: (bool(s.text) and not is_meant(s), rank.get(s.path, -1)))
        rewrites: list[Rewrite] = []
        for source in picked:
            has_changed = any(rewrite.text != rewrite.source.text for rewrite in rewrites)
            if not (is_narrow and has_changed and source.text) or is_meant(source):
                rewrites += await self._rewrite(source, in_view, rewrites, attempt)
        return await self._with_callers(rewrites)

    async def _with_callers(self, rewrites: list[Rewrite]) -> list[Rewrite]:
        sound = [rewrite for rewrite in rewrites if not rewrite.problem()]
        lost = {name for rewrite in sound for name in lost_names(rewrite.source, rewrite.text)}
        change = "\n".join(changed_headings(rewrite.source, rewrite.text) for rewrite in sound)
        by_path = {rewrite.source.path: rewrite for rewrite in rewrites}
        gone = lost.difference(
            *(Source(r.source.path, r.text).shown_whole().shown_names() for r in sound)
        )
        users = await self._gatherer.users_of(lost) if lost else []
        for path in (r.source.path for r in sound if r.text != r.source.text):
            self.left_behind.pop(path, None)
        for source in users[:MAX_CALLING_FILES]:
            rewrite = by_path.get(source.path, Rewrite(source, source.text))
            text, is_left = await mend_uses(
                self._steps, self._briefing, source, rewrite.text, lost, change
            )
            by_path[source.path] = Rewrite(rewrite.source, text, rewrite.code)
            if is_left or gone & identifiers_in(text):
                self.left_behind[source.path] = lost
        if len(users) > MAX_CALLING_FILES:
            self.left_behind["the rest of the project"] = lost
        return list(by_path.values())

    async def _rewrite(
        self, source: Source, in_view: list[Source], done: list[Rewrite], attempt: Attempt
    ) -> list[Rewrite]:
        """With nothing `in_view`, all that was gathered is. Empty if the reply holds no code."""
        seen = in_view or self._gatherer.sources
        shown = _rendered(in_view) or self._gatherer.overview()
        shown += [source.render()] if source.text and source not in seen else []
        shown += [
            f"Already written, for {r.source.path}:\n{fenced(r.code, r.source.path)}" for r in done
        ]
        way = self._way_to_change(source, is_first=not done, is_hot=attempt.number > 0)
        code = await self._ask_for_code(shown, way, source, attempt)
        written = [Source(r.source.path, r.text).shown_whole() for r in done]
        return [self._placed(source, code, [*seen, *written])] if code else []

    def _way_to_change(self, source: Source, *, is_first: bool, is_hot: bool) -> Approach:
        """In a long file it names the function, or the model would copy all that it is shown."""
        request, opening = self._briefing.request, ""
        named = self._gatherer.only_named_in(source) if is_first else ""
        name = new_name(source, request, must_be_called=bool(named)) if is_first else ""
        if not source.text:
            question = prompts.CREATE
        elif source.is_whole and not (name and is_hot):
            question = prompts.CHANGE_WHOLE
        elif name:
            question = prompts.CHANGE_NEW
            is_function = source.path.endswith(".py") and f"{name}(" in request
            opening = f"def {name}(" if is_function and not is_hot else ""
        elif name := named:
            question = prompts.CHANGE_ONE
        else:
            question = prompts.CHANGE_PART
        return Approach(
            question.format(path=source.path, name=name), [source], opening, is_hot=is_hot
        )

    async def _pick_doomed(self) -> list[str]:
        """A request may also name what must stay."""
        sources, words = (
            self._gatherer.sources,
            identifiers_in(self._briefing.request.replace("'", " ")),
        )
        imports = (s.text_of(p.lines) for s in sources for p in s.pieces if p.kind == "import")
        names = set().union(*(s.shown_names() for s in sources), *map(identifiers_in, imports))
        if len(named := sorted(words & names - {"from", "import"})) < 2:
            return named
        return await self._pick([], prompts.PICK_DOOMED, "remove", named, len(named))

    async def _pick_paths(self, sources: list[Source]) -> list[str]:
        """From those shown and those that the request names. Only a nameless file's is made up."""
        gatherer, briefing = self._gatherer, self._briefing
        shown = [source.path for source in sources]
        named = gatherer.finder.named_in(briefing.request)
        new = [name for name in briefing.file_names if not gatherer.finder.named_in(name)]
        if self._task.kind == "create" or not shown:
            folders = briefing.folder_names  # a rule may say where such files go
            placed = [folder + name for name in new if "/" not in name for folder in folders]
            choices, question = [*new, *placed] or named, prompts.PICK_NEW_PATH
        else:
            choices, question = [*shown, *new], prompts.PICK_PATHS
        if len(choices := list(dict.fromkeys(choices))) != 1:
            most = prompts.MAX_PATHS if question == prompts.PICK_PATHS else max(len(new), 1)
            choices = await self._pick(gatherer.overview(), question, "paths", choices, most)
        return list(dict.fromkeys(path.removeprefix("./") for path in choices))

    async def _pick(
        self, shown: list[str], question: str, key: str, choices: list[str], most: int
    ) -> list[str]:
        schema = prompts.pick_schema(key, choices, most)
        request = replace(self._briefing.ask(shown, question), schema=schema, may_think=False)
        with suppress(msgspec.DecodeError, KeyError):
            reply = await self._steps.ask(replace(request, max_tokens=200))
            return msgspec.json.decode(reply, type=dict[str, list[str]])[key]
        return choices[:1]

    async def _ask_for_code(
        self, shown: list[str], way: Approach, target: Source, attempt: Attempt
    ) -> str:
        question = way.question
        if attempt.setback and SYNTAX_ERROR not in attempt.setback:  # which it would only copy
            tried = f"{prompts.TRIED}\n{fenced(self._last_code)}\n{attempt.setback}"
            question = f"{tried}\n\n{question}"
        request = self._briefing.ask([*shown, attempt.failure], question)
        if self._task.is_repair or not target.text:
            examples = prompts.FIX_EXAMPLES if target.text else prompts.CREATE_EXAMPLES
            request = prompts.with_examples(request, examples)
        old = "\n".join(map(target.text_of, target.shown_ranges()))
        if not self._context.model.thinks(request):  # a grammar leaves no room for it
            grammar = prompts.code_grammar(
                fence_for(old, target.path),
                label_for(target.path),
                reasons=way.reasons,
                opening=way.opening,
            )
            more = FIX_TOKENS if self._task.is_repair and old else NEW_CODE_TOKENS
            most = min(request.max_tokens, estimate_tokens(old) + more)
            request = replace(request, grammar=grammar, max_tokens=most)
        if way.shuns_copying:
            request = replace(request, copy_penalty=COPY_PENALTY)
        if way.is_hot:
            request = replace(request, temperature=RETRY_TEMPERATURE)
        self._last_code = prompts.code_in(await self._steps.ask(request)).rstrip()
        return self._last_code

    def _placed(self, source: Source, code: str, seen: list[Source]) -> Rewrite:
        others = [other for other in seen if other.path != source.path]
        intent = Intent(
            self._briefing.request,
            adds=not self._task.is_repair,
            removes=self._doomed,
            shortens=self._task.kind == "remove",
            elsewhere={name for other in others for name in other.shown_names()},
        )
        text = place(source, code, intent)
        if imports := missing_imports(source.path, source.text, text):
            text = with_imports(Source(source.path, text), imports)
        return Rewrite(source, text, code)


def _rendered(sources: list[Source]) -> list[str]:
    return [source.render(docstrings_apart=True) for source in reversed(sources)]
