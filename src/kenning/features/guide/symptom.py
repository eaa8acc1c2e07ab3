"""The example in a bug report, as a few lines of code that tell whether a fix has had an effect."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path, PurePath

from msgspec.structs import replace

from kenning.agent.context import Context
from kenning.features.guide import checking, prompts
from kenning.features.guide.briefing import Briefing
from kenning.features.guide.excerpts import Excerpt
from kenning.features.guide.source import fenced, is_test, label_for
from kenning.features.guide.steps import HELP_SECONDS, Steps
from kenning.protocol.words import shorten

MAX_SHOWN = 3  # functions
MAX_TOKENS = 100
_HAS_EXAMPLE = re.compile(r"""\d|(?<!\w)['"`]|\b(?:True|False|None|true|false|null)\b""")
_ABOUT_AN_ERROR = re.compile(r"\b(?:rais|throw)|Error\b|[Ee]xception")  # which prints nothing
_EXPECTED = re.compile(r"\) *;? +(?:#|//) should be (.+)\Z")


@dataclass(frozen=True)
class Symptom:
    code: str
    command: str
    wrong: str  # what it prints, and the user has reported
    right: str  # empty unless the user has said that too

    def is_cured_by(self, printed: str) -> bool:
        if self.right:
            return _words(printed) == _words(self.right)
        return bool(printed) and printed != self.wrong

    def describe(self, printed: str) -> str:
        return f"{fenced(self.code)}\n" + (f"prints {printed}" if printed else "fails")


async def reproduce(
    context: Context, steps: Steps, briefing: Briefing, ranked: list[Excerpt]
) -> Symptom | None:
    """The model writes the call. It counts only if it prints what the user says that they got."""
    request = briefing.request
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
    wrong = await printed_by(steps, command := _command(context, path, code)) if code else ""
    is_known = _is_in(right, request) and code.count("(") > 1
    # What the code itself holds may only have been echoed, which no fix would change.
    is_echo = _is_in(wrong, code) and not is_known
    if is_echo or not _is_in(wrong, request) or _words(right) == _words(wrong):
        return None
    return Symptom(code, command, wrong, right if is_known else "")


async def printed_by(steps: Steps, command: str) -> str:
    """Its last line. Empty if it fails."""
    if not steps.is_free(command):
        return ""
    result = await steps.call("command", command=command, timeout=HELP_SECONDS)
    last = checking.plain(result.text).strip().rpartition("\n")[2]
    return "" if result.is_error else shorten(last, checking.MAX_LINE_CHARACTERS)


def _command(context: Context, path: str, code: str) -> str:
    """In an empty folder, to spare the project's data. Empty for a language that must be compiled."""
    root, file = context.root, PurePath(path)
    if file.suffix == ".py":
        top = Path("src" if file.parts[0] == "src" else "")
        module = ".".join(file.relative_to(top).with_suffix("").parts).removesuffix(".__init__")
        imports = f"import {module}, {module} as {module.split('.')[-1]}; from {module} import *"
        python = checking.python_of(root, context.env.get("PATH", ""))
        program = str(root / python) if "/" in python else python
        words = ["env", f"PYTHONPATH={root / top}", program, "-Bc", f"{imports}\n{code}"]
    elif file.suffix in (".js", ".cjs", ".mjs"):
        imports = "Object.assign(globalThis, require(process.argv[1]))"
        words = ["node", "--no-warnings", "-e", f"{imports};\n{code}", str(root / path)]
    else:
        return ""
    return f'cd "$(mktemp -d)" && {shlex.join(words)}'


def _words(value: str) -> list[str]:
    return re.findall(r"-?\w+", re.sub(r"(?<=\d)\.0+\b", "", value.lower()))


def _is_in(value: str, text: str) -> bool:
    """However it is quoted and spaced. 2.0 is 2."""
    return bool(words := _words(value)) and f" {' '.join(words)} " in f" {' '.join(_words(text))} "
