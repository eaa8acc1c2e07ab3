"""One request, from gathering the code to the report: gather, plan, act, verify."""

import time
from contextlib import aclosing

import msgspec

from kenning.agent.context import Context
from kenning.features.guide import checking, prompts, symptom
from kenning.features.guide.briefing import Briefing
from kenning.features.guide.gathering import Gatherer
from kenning.features.guide.source import Source, as_edits, fenced, read_source
from kenning.features.guide.steps import Steps
from kenning.features.guide.writing import Attempt, Rewrite, Writer
from kenning.protocol.errors import LimitError
from kenning.protocol.messages import Message

ATTEMPTS = 4
LONG_TOKENS = 100  # such a function is checked for a faulty line before it is written anew
CHECK_SECONDS = 300
SLOW_CHECK_SECONDS = 2
PATIENCE = 10  # times the first check's time, for a part or a guess, which may loop for ever
MIN_PATIENCE_SECONDS = 20
OUTPUT_CHARACTERS = 2500  # of a command that the user asked for, from its end


async def handle_request(context: Context) -> Message:
    """Returns the reply that ends the work."""
    steps, briefing = Steps(context), Briefing(context)

    async def answer(shown: list[str], question: str) -> Message:
        request = briefing.ask(shown, question, with_situation=True)
        return steps.say(await steps.ask(request, aloud=True), is_shown=True)

    try:
        task = msgspec.json.decode(await steps.ask(briefing.triage()), type=prompts.Task)
    except msgspec.DecodeError:
        task = prompts.Task()
    root = context.root
    if context.model.is_tiny and any(not (root / name).exists() for name in briefing.file_names):
        task = prompts.Task("create")  # it cannot tell the kinds apart, and this is its one use
    if context.model.is_tiny and task.command not in briefing.request:
        task = prompts.Task(task.kind)  # it makes commands up, `rm` among them
    if task.kind == "change" and checking.has_traceback(briefing.request):
        task = prompts.Task("bug", task.command)
    if task.kind not in ("chat", "run") and briefing.only_asks:
        task = prompts.Task("question")
    if task.kind == "chat":
        return await answer([], "")
    if task.kind == "run" and task.command and "command" in context.tools:
        result = await steps.call("command", command=task.command)
        if result.refused:
            return steps.say(f"`{task.command}` was not run. {result.text}")
        output = fenced(result.text[-OUTPUT_CHARACTERS:].rstrip() or "(no output)")
        return await answer([f"`{task.command}` was run, and printed:\n{output}"], prompts.ANSWER)
    gatherer = Gatherer(context, steps, briefing, task)
    await gatherer.look_around()
    is_question = task.kind in ("question", "run")
    may_edit = context.mode != "plan" and {"edit_files", "write_files"} <= context.tools.keys()
    if is_question or not may_edit:
        await gatherer.gather()
        return await answer(gatherer.overview(), prompts.ANSWER if is_question else prompts.PLAN)
    return await _Attempts(context, steps, briefing, gatherer).make()


class _StoppedError(Exception):
    """A refusal that gave no reason to work with, or a try that could not be taken back."""


class _Attempts:
    """Tries until the check passes. Its report is Kenning's, and holds no claim of the model's."""

    def __init__(
        self, context: Context, steps: Steps, briefing: Briefing, gatherer: Gatherer
    ) -> None:
        self._context, self._steps, self._briefing = context, steps, briefing
        self._gatherer, self._task = gatherer, gatherer.task
        self._writer = Writer(context, steps, briefing, gatherer)
        self._command = self._checking_command()
        self._failure = ""  # what that prints, for the files as they are now
        self._traced = ""  # the lines that the failing tests run
        self._symptom: symptom.Symptom | None = None  # of a bug that no test shows
        self._printed = symptom.Printed()  # by its code, after the change that was kept
        self._check_seconds = 0.0  # what it took at first
        self._is_checked = False  # since the last change
        self._is_relevant = True  # whether that failure has to do with the request
        self._setback = ""  # what was wrong with the last attempt, if the model can learn from it
        self._first_texts: dict[str, str] = {}
        self._texts: dict[str, str] = {}  # of the files that were written
        self._tried: list[list[Rewrite]] = [[]]

    async def make(self) -> Message:
        if self._task.is_repair:
            await self._reproduce()
        is_green = self._command and not self._failure and not self._briefing.objection
        if self._task.kind == "failing_test" and is_green:
            return self._steps.say(f"Nothing was changed: `{self._command}` passes as it is.")
        try:
            for number in range(ATTEMPTS):
                if self._context.turn.steering or await self._attempt(number):
                    return self._report()
        except _StoppedError as refusal:
            return self._report(str(refusal))
        if self._changed or self._still_fails:
            return self._report(f"The model did not get it right in {ATTEMPTS} tries.")
        self._report("" if self._symptom else self._setback)
        raise LimitError(
            f"No change came of {ATTEMPTS} tries. Name the file or the function, or use a larger model."
        )

    @property
    def _changed(self) -> list[str]:
        return [path for path, text in self._texts.items() if text != self._first_texts[path]]

    @property
    def _still_fails(self) -> bool:
        return bool(self._failure) and self._is_relevant

    @property
    def _knows_the_answer(self) -> bool:
        """Otherwise the user's example tells only that a change has had some effect."""
        return bool(self._symptom and self._symptom.right)

    @property
    def _is_meant(self) -> bool:
        """Whether the request is about the check itself."""
        return self._task.kind == "failing_test" or self._command in self._briefing.request

    @property
    def _quick_command(self) -> str:
        """The check of what fails, if that is quick and needs no question to the user."""
        is_slow = self._check_seconds > SLOW_CHECK_SECONDS
        command = checking.only_failed(self._command) if is_slow else self._command
        return command if self._still_fails and self._steps.is_free(command) else ""

    async def _bears_on_request(self, failure: str, traced: str) -> bool:
        if checking.only_loading_fails(failure):
            if any(path in failure for path in self._changed):
                return True
            if not checking.blames_the_project(failure, self._gatherer.finder.paths):
                return False
        return self._is_meant or await self._gatherer.bears_on_request(failure + traced)

    def _checking_command(self) -> str:
        """Only the user's own words name a command: the model may have made one up."""
        context, named = self._context, self._task.command.strip()
        request = self._briefing.request
        root, search_path = context.root, context.env.get("PATH", "")
        # A command that a named file holds is what the request is about, not a way to check it.
        paths = self._gatherer.finder.named_in(request)
        files = (read_source(root, path) for path in paths)
        is_quoted = self._task.kind != "failing_test" and any(f and named in f.text for f in files)
        suite = checking.test_command(root, self._gatherer.finder.paths, search_path)
        commands = [
            named if named in request and not is_quoted else "",
            checking.pasted_command(request) if self._task.is_repair else "",
            checking.for_only(suite, paths) if self._task.kind == "failing_test" else suite,
        ]
        runnable = (each for each in commands if checking.can_run(each, root, search_path))
        return next(runnable, "") if "command" in context.tools else ""

    async def _reproduce(self) -> None:
        began = time.monotonic()
        self._failure = await self._check()
        self._check_seconds = time.monotonic() - began
        self._traced = await self._trace() if self._failure else ""
        if self._failure and not self._is_meant:
            self._is_relevant = await self._bears_on_request(self._failure, self._traced)
        if self._task.kind == "bug" and not self._still_fails and not self._briefing.objection:
            await self._gatherer.gather()
            self._symptom = await symptom.reproduce(
                self._context, self._steps, self._briefing, self._gatherer
            )

    async def _trace(self) -> str:
        tracing = checking.tracing(self._command, self._context.env)
        return "\n" + checking.plain(await self._steps.run_if_free(tracing))

    async def _recheck(self, seconds: int) -> str:
        """A slow suite runs whole only once the tests that failed have got better."""
        if (quick := self._quick_command) not in ("", self._command):
            after = await self._check(quick, seconds)
            if after and checking.failure_count(after) >= checking.failure_count(self._failure):
                return after
        return await self._check(seconds=seconds)

    async def _check(self, command: str = "", seconds: int = CHECK_SECONDS) -> str:
        """What the command printed if it fails, else nothing."""
        if not self._command:
            return ""
        result = await self._steps.call(
            "command", command=command or self._command, timeout=seconds
        )
        further = checking.past_load_errors(self._command, result.text)
        is_baseline = not (self._task.is_repair and self._changed)
        if (
            is_baseline
            and self._command not in self._briefing.request
            and self._steps.is_free(further)
        ):
            self._command = further
            result = await self._steps.call("command", command=further, timeout=seconds)
        is_empty = checking.ran_no_tests(result.text)
        if result.refused or (is_empty and is_baseline):
            self._command = ""
        self._is_checked = bool(self._command)
        return (
            checking.plain(result.text) if self._command and (result.is_error or is_empty) else ""
        )

    async def _attempt(self, number: int) -> bool:
        """Whether the work is done."""
        if await self._guess(if_over=0 if number else LONG_TOKENS):
            return True
        rewrites = await self._writer.write(Attempt(number, await self._gather(), self._setback))
        problems = (each.problem(self._briefing.request) for each in rewrites)
        self._setback = next(filter(None, problems), "")
        is_sound = not self._setback
        can_tell = self._task.is_repair and (self._still_fails or self._knows_the_answer)
        alone = (
            [[each] for each in rewrites[0].in_parts()] if can_tell and len(rewrites) == 1 else []
        )
        failure_before = self._failure
        for candidate in [rewrites] * is_sound + alone:
            if await self._try(candidate, is_whole=candidate is rewrites):
                return True
            if self._failure != failure_before:  # some of it is mended, and the file has changed
                break
        return False

    async def _gather(self) -> str:
        """Returns what fails, in words for the model."""
        await self._gatherer.gather(self._failure + self._traced if self._still_fails else "")
        return self._describe(self._failure) if self._still_fails else ""

    async def _guess(self, *, if_over: int) -> bool:
        """Only where a check can tell a wrong guess, quickly and with no question to the user."""
        if not (self._task.is_repair and (self._quick_command or self._knows_the_answer)):
            return False
        setback = self._setback
        async with aclosing(self._writer.guesses(await self._gather(), if_over=if_over)) as guesses:
            async for guess in guesses:
                if self._context.turn.steering:
                    break
                if await self._try([guess], is_guess=True):
                    return True
        self._setback = setback  # it is about the model's last reply
        return False

    async def _try(
        self, rewrites: list[Rewrite], *, is_whole: bool = False, is_guess: bool = False
    ) -> bool:
        """Of many guesses, some pass one more test by luck. So a guess stays only if it ends the work."""
        if rewrites in self._tried:
            return False
        self._tried.append(rewrites)
        if not await self._apply(rewrites):
            return False
        if self._symptom:
            self._printed = await symptom.printed_by(self._steps, self._symptom.command)
            if not self._symptom.is_cured_by(self._printed):
                self._setback = self._symptom.describe(self._printed)
                await self._take_back(rewrites)
                return False
        seconds = max(MIN_PATIENCE_SECONDS, round(PATIENCE * self._check_seconds))
        after = await self._recheck(CHECK_SECONDS if is_whole else min(seconds, CHECK_SECONDS))
        is_unchecked_guess = is_guess and not (self._is_checked or self._symptom)
        if is_unchecked_guess or (after and self._task.is_repair and not self._is_progress(after)):
            if after and not self._still_fails:
                self._setback = self._describe(after)
            await self._take_back(rewrites)
            return False
        traced = await self._trace() if after and self._still_fails and self._task.is_repair else ""
        is_relevant = self._is_relevant and (
            not after or await self._bears_on_request(after, traced)
        )
        if after and is_relevant and is_guess:
            await self._take_back(rewrites)
            return False
        self._is_relevant, self._failure, self._traced = is_relevant, after, traced
        return not self._still_fails

    async def _take_back(self, rewrites: list[Rewrite]) -> None:
        """A fix that mends nothing is a guess, and must not stay."""
        old = [Rewrite(Source(r.source.path, r.text), r.source.text) for r in rewrites]
        if not await self._apply([rewrite for rewrite in old if rewrite.text]):
            raise _StoppedError(f"That did not help, and could not be taken back: {self._setback}")

    def _is_progress(self, after: str) -> bool:
        """Fewer tests fail, or no more of those that never bore on the request. None fails anew."""
        before = checking.failure_count(self._failure) if self._failure else 0
        allowed = before - 1 if self._is_relevant else before
        all_ran = checking.run_count(after) >= checking.run_count(self._failure)
        is_better = all_ran and checking.failure_count(after) <= allowed
        return is_better and not checking.fails_anew(self._failure, after)

    async def _apply(self, rewrites: list[Rewrite]) -> bool:
        old = [rewrite for rewrite in rewrites if rewrite.source.text]
        new = [rewrite for rewrite in rewrites if not rewrite.source.text]
        edits = [edit for r in old for edit in as_edits(r.source.path, r.source.text, r.text)]
        files = [{"path": rewrite.source.path, "content": rewrite.text} for rewrite in new]
        for tool, given, written in (("edit_files", edits, old), ("write_files", files, new)):
            if not given:
                continue
            result = await self._steps.call(tool, files=given)
            await self._gatherer.note_changes()
            self._is_checked &= result.is_error
            if result.refused and not result.reason:
                raise _StoppedError(result.text)
            if result.is_error:
                self._setback = result.text
                return False
            for rewrite in written:
                self._first_texts.setdefault(rewrite.source.path, rewrite.source.text)
                self._texts[rewrite.source.path] = rewrite.text
        return True

    def _describe(self, failure: str) -> str:
        gist = checking.gist(failure, self._context.root)
        return f"`{self._command}` fails:\n{fenced(gist)}"

    def _report(self, remark: str = "") -> Message:
        is_known_old = self._task.is_repair and not self._is_relevant  # it failed before the change
        self._context.turn.unverified = bool(self._failure) and not is_known_old
        sentences = [
            f"Changed {', '.join(self._changed)}." if self._changed else "Nothing was changed.",
            remark,
        ]
        if self._failure:
            aside = "What fails below failed before too." if is_known_old else ""
            sentences += [aside, self._describe(self._failure)]
        elif self._changed and not remark:
            passes = f"`{self._command}` passes."
            sentences.append(
                passes if self._is_checked else "No test was run, so check the result."
            )
        sentences += [
            f"Check how {path} uses {', '.join(sorted(names))}."
            for path, names in self._writer.left_behind.items()
            if self._changed
        ]
        report = " ".join(filter(None, sentences))
        if self._symptom and self._changed:
            report += f"\n{self._symptom.compare(self._printed)}"
        return self._steps.say(report)
