"""The example or the crash in a bug report, as code that tells whether a fix has had an effect."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path, PurePath

from msgspec.structs import replace
from rapidfuzz.distance import LCSseq

from kenning.agent.context import Context
from kenning.features.guide import checking, prompts
from kenning.features.guide.briefing import Briefing
from kenning.features.guide.gathering import Gatherer
from kenning.features.guide.source import fenced, is_test, label_for
from kenning.features.guide.steps import HELP_SECONDS, Steps
from kenning.protocol.words import shorten

MAX_SHOWN = 3  # functions
MAX_TOKENS = 100
_HAS_EXAMPLE = re.compile(r"""\d|(?<!\w)['"`]|\b(?:True|False|None|true|false|null)\b""")
_ABOUT_AN_ERROR = re.compile(r"\b(?:rais|throw)|Error\b|[Ee]xception")  # which prints nothing
_EXPECTED = re.compile(r"\) *;? +(?:#|//) should be (.+)\Z")
_SLIP = re.compile(r"(?:Name|UnboundLocal|Attribute|Type|Import|Syntax)Error\b")
_SCRIPT = re.compile(r'Traceback .*:\r?\n *File "([^"\n]+\.py)", line \d+, in <module>')


@dataclass(frozen=True)
class Printed:
    line: str = ""  # the last
    has_failed: bool = True


@dataclass(frozen=True)
class Symptom:
    code: str
    command: str
    wrong: Printed  # as the user has reported
    right: str = ""  # empty unless the user has said that too

    def is_cured_by(self, printed: Printed) -> bool:
        if self.wrong.has_failed:  # further on, a script may lack its files or its input
            return printed != self.wrong and not _SLIP.match(printed.line)
        is_right = _words(printed.line) == _words(self.right) if self.right else printed.line
        return bool(is_right) and not printed.has_failed and printed != self.wrong

    def describe(self, printed: Printed) -> str:
        verb = "fails with" if printed.has_failed else "prints"
        return f"{fenced(self.code)}\n{verb} {printed.line or 'nothing'}"

    def compare(self, printed: Printed) -> str:
        verb = "fail with" if self.wrong.has_failed else "print"
        return f"{self.describe(printed)}, and did {verb} {self.wrong.line}"


async def reproduce(
    context: Context, steps: Steps, briefing: Briefing, gatherer: Gatherer
) -> Symptom | None:
    """It counts only if it prints what the user says that they got."""
    if crashed := _SCRIPT.search(briefing.request):
        for path in gatherer.finder.named_in(crashed[1])[:1]:
            command = _apart([_python(context), "-B", str(context.root / path)])
            printed = await printed_by(steps, command)
            if printed.has_failed and _is_in(printed.line, briefing.request):
                return Symptom(f"python {path}", command, printed)
    return await _example(context, steps, briefing, gatherer)


async def _example(
    context: Context, steps: Steps, briefing: Briefing, gatherer: Gatherer
) -> Symptom | None:
    """The model writes the call."""
    request, ranked = briefing.request, gatherer.ranked
    suspects = [e for e in ranked if e.name and e.is_callable and not is_test(e.source.path)]
    if not (suspects and _HAS_EXAMPLE.search(request)) or _ABOUT_AN_ERROR.search(request):
        return None
    path = suspects[0].source.path
    if not steps.is_free(_command(context, path, "")):
        return None
    shown = "\n".join(e.heading for e in suspects[:MAX_SHOWN] if e.source.path == path)
    asked = briefing.ask([f"File {path}:\n{fenced(shown, path)}"], prompts.REPRODUCE)
    asked = replace(
        prompts.with_examples(asked, prompts.REPRODUCE_EXAMPLES),
        grammar=prompts.code_grammar(
            "```", label_for(path), last="print(" if path.endswith(".py") else "console.log("
        ),
        max_tokens=MAX_TOKENS,
        may_think=False,
    )
    code = prompts.code_in(await steps.ask(asked)).strip()
    right = found[1] if (found := _EXPECTED.search(code)) else ""
    code = code[: found.start() + 1] if found else code
    command = _command(context, path, code)
    wrong = await printed_by(steps, command) if code else Printed()
    is_known = _is_in(right, request) and code.count("(") > 1
    # What the code itself holds may only have been echoed, which no fix would change.
    is_echo = _is_in(wrong.line, code) and not is_known
    is_reported = _is_in(wrong.line, request) or _is_retold(wrong.line, request, code)
    if wrong.has_failed or is_echo or not is_reported or _words(right) == _words(wrong.line):
        return None
    return Symptom(code, command, wrong, right if is_known else "")


async def printed_by(steps: Steps, command: str) -> Printed:
    if not steps.is_free(command):
        return Printed()
    result = await steps.call("command", command=command, timeout=HELP_SECONDS)
    said = re.sub(r"\n\[Failed with .*\]\Z", "", checking.plain(result.text)).strip()
    return Printed(shorten(said.rpartition("\n")[2], checking.MAX_LINE_CHARACTERS), result.is_error)


def _command(context: Context, path: str, code: str) -> str:
    """Empty for a language that must be compiled."""
    root, file = context.root, PurePath(path)
    if file.suffix == ".py":
        top = Path("src" if file.parts[0] == "src" else "")
        module = ".".join(file.relative_to(top).with_suffix("").parts).removesuffix(".__init__")
        imports = f"import {module}, {module} as {module.split('.')[-1]}; from {module} import *"
        words = ["env", f"PYTHONPATH={root / top}", _python(context), "-Bc", f"{imports}\n{code}"]
    elif file.suffix in (".js", ".cjs", ".mjs"):
        imports = "Object.assign(globalThis, require(process.argv[1]))"
        words = ["node", "--no-warnings", "-e", f"{imports};\n{code}", str(root / path)]
    else:
        return ""
    return _apart(words)


def _apart(words: list[str]) -> str:
    """In an empty folder, to spare the project's data."""
    return f'cd "$(mktemp -d)" && {shlex.join(words)}'


def _python(context: Context) -> str:
    python = checking.python_of(context.root, context.env.get("PATH", ""))
    return str(context.root / python) if "/" in python else python


def _words(value: str) -> list[str]:
    return re.findall(r"-?\w+", re.sub(r"(?<=\d)\.0+\b", "", value.lower()))


def _is_in(value: str, text: str) -> bool:
    """However it is quoted and spaced. 2.0 is 2."""
    return bool(words := _words(value)) and f" {' '.join(words)} " in f" {' '.join(_words(text))} "


def _is_retold(value: str, request: str, code: str) -> bool:
    """Whether the request has half of it in order, and a number if it has any. Not what is echoed."""
    own = [word for word in _words(value) if word not in _words(code)]
    numbers = {word for word in own if re.search(r"\d", word)}
    if numbers and numbers.isdisjoint(_words(request)):
        return False
    return LCSseq.similarity(own, _words(request)) >= max(2, len(own) / 2)
