"""Finds the command that tests a project, and the gist of what it printed."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath

from kenning.features.guide.source import is_program, is_test
from kenning.workspace.outline import language_of

MAX_GIST_CHARACTERS = 500
MAX_LINE_CHARACTERS = 200
# A file at the project's root, what it must hold, and the command that it stands for.
_RUNNERS = (
    ("package.json", r'"test"\s*:\s*"(?!echo )', "npm test"),
    ("Cargo.toml", "", "cargo test --quiet"),
    ("go.mod", "", "go test ./..."),
    ("pom.xml", "", "mvn --quiet test"),
    ("gradlew", "", "./gradlew test"),
)
_FAILURES = re.compile(
    r"(?m)(\d+) (?:failed|failing|errors?)\b|(?:failures=|errors=|^[#ℹ] fail |Failures: )(\d+)"
)
_PYTEST = re.compile(r"[^;&|<>]*\bpytest\b[^;&|<>]*")
_NO_TESTS = re.compile(r"(?m)^(?:Ran 0 tests|[#ℹ] tests 0$|=* ?no tests ran|ERROR: usage:)")
_FAILED_TEST = re.compile(r"(?m)^(?:FAILED|ERROR|FAIL:|ERROR:|--- FAIL:) ([^\s(]+(?: \([\w.]+\))?)")
_TELLING = re.compile(
    r"(?i)^(?:E |>|[-+] |not ok|File |\S+ [!=]==? \S+$)|error|exception|assert|expect|actual|receiv|fail|panic|\.\w+:\d"
)
_OUTSIDE = re.compile(r"site-packages|/lib/python|node_modules|node:|<frozen")
_NOISE = re.compile(
    r"\[Failed with|FAILED|=+ FAILURES|During handling|E +Use -v|> (?:test|node)|(?:failureType|code|name|location):"
)


def test_command(root: Path, paths: Sequence[str], search_path: str) -> str:
    """Empty if the project has no tests that can be told from its files."""
    for name, holds, command in _RUNNERS:
        if name in paths and re.search(holds, (root / name).read_text(errors="replace")):
            return command
    tests = {PurePath(path).suffix for path in paths if is_test(path)}
    if ".py" in tests:
        return _python_tests(root, paths, search_path)
    if "Makefile" in paths and re.search(b"(?m)^test:", (root / "Makefile").read_bytes()):
        return "make test"
    return "node --test" if tests & {".js", ".mjs", ".cjs"} else ""


def python_of(root: Path, search_path: str) -> str:
    """Relative to the root, if the project has its own."""
    own = (f"{name}/bin/python" for name in (".venv", "venv") if (root / name / "bin").is_dir())
    return next(own, "python" if shutil.which("python", path=search_path) else "python3")


def _python_tests(root: Path, paths: Sequence[str], search_path: str) -> str:
    own = os.path.dirname(python := python_of(root, search_path))
    if (root / own / "pytest").is_file() if own else shutil.which("pytest", path=search_path):
        return f"{python} -m pytest -q --tb=short"
    is_loose = (root / "tests").is_dir() and "tests/__init__.py" not in paths
    return f"{python} -m unittest" + (" discover -s tests" if is_loose else "")


def for_only(command: str, paths: Sequence[str]) -> str:
    """The command for those of the files that are tests, if its runner takes files."""
    takes_files = command == "node --test" or _PYTEST.fullmatch(command)
    tests = [path for path in paths if takes_files and is_test(path) and language_of(path)]
    return f"{command} {shlex.join(tests)}".strip()


def pasted_command(request: str) -> str:
    """The last line after a shell's prompt that has its output below it."""
    return "".join(re.findall(r"(?m)^(?:\S*\$|%) (\S.*?)\r?\n(?!\S*\$ )\S", request)[-1:])


def has_traceback(request: str) -> bool:
    return bool(re.search(r'(?m)^[ \t]+(?:File ".+", line \d+|at .+:\d+)', request))


def only_failed(command: str) -> str:
    """The command that repeats just the tests that failed. Empty if its runner has none."""
    return f"{command} --last-failed" if _PYTEST.fullmatch(command) else ""


def past_load_errors(command: str, output: str) -> str:
    """The command that runs the other tests, if some that cannot be loaded have stopped them all."""
    is_stopped = _PYTEST.fullmatch(command) and " during collection !" in output[-2000:]
    return f"{command} --continue-on-collection-errors" if is_stopped else ""


def only_loading_fails(output: str) -> bool:
    """Whether every test that ran passed, as when a package that some others need is missing."""
    counted = set(re.findall(r"\d+ (passed|failed)\b", output[-2000:]))
    return "ERROR collecting" in output and counted == {"passed"}


def blames_the_project(output: str, paths: Sequence[str]) -> bool:
    """Whether an error, other than a missing module, comes through any code but the tests'."""
    has_another_error = re.search(r"(?m)^E +(?!ModuleNotFoundError)\w", output)
    named = (path for path in paths if path in output and is_program(path))
    return bool(has_another_error) and any(
        re.search(rf"(?<![\w.-]){re.escape(path)}\b", output) for path in named
    )


def tracing(command: str, env: Mapping[str, str]) -> str:
    """The command that prints which lines the failing tests run. Empty if its runner has none."""
    folders = filter(None, [str(Path(__file__).with_name("plugin")), env.get("PYTHONPATH")])
    prefix = f"PYTHONPATH={shlex.quote(os.pathsep.join(folders))}"
    options = "-p kenning_suspects --failed-first --maxfail=0 --tb=no -qq -rN"
    return f"{prefix} {command} {options}" if _PYTEST.fullmatch(command) else ""


def can_run(command: str, root: Path, search_path: str) -> bool:
    """Whether it starts with a program, a script or the shell's own words."""
    first = next(iter(command.split()), "")
    is_script = os.access(root / first, os.X_OK) and os.path.isfile(root / first)
    return "=" in first or first == "cd" or is_script or bool(shutil.which(first, path=search_path))


def plain(output: str) -> str:
    """Without colours, and without pytest's errors where there are failures to look at."""
    output = re.sub(r"\x1b\[[0-9;]*m", "", output)
    return re.sub(r"(?ms)^=+ ERRORS =+$.*?(?=^=+ FAILURES =+$)", "", output)


def ran_no_tests(output: str) -> bool:
    return bool(_NO_TESTS.search(output[-2000:]))


def failure_count(output: str) -> int:
    """As the test runner's summary gives it, else 1."""
    counted = sum(int(a or b) for a, b in _FAILURES.findall(output[-2000:]))
    return counted or output.count("--- FAIL:") or 1


def fails_anew(before: str, after: str) -> bool:
    """Whether a test fails that did not. That can be told only if `before` names all that did."""
    known = set(_FAILED_TEST.findall(before))
    is_new = (known.isdisjoint([t, t.partition("::")[0]]) for t in _FAILED_TEST.findall(after))
    return len(known) >= failure_count(before) and any(is_new)


def run_count(output: str) -> int:
    """How many tests ran. It falls when an edit keeps some from being loaded at all."""
    if ran := re.search(r"(?m)^(?:Ran|[#ℹ] tests) (\d+)", output[-2000:]):
        return int(ran[1])
    return sum(map(int, re.findall(r"(\d+) (?:pass|fail)(?:ed|ing)\b", output[-2000:])))


def gist(output: str, root: Path) -> str:
    """The first lines that say what went wrong, each with the line after it if that is code."""
    lines = [line.strip() for line in output.replace(f"{root}/", "").split("\n")]
    lines = [line for line in lines if re.search(r"\w", line)]
    kept = [
        line.strip("=_ ")[:MAX_LINE_CHARACTERS]
        for before, line in zip(["", *lines], lines, strict=False)
        if _TELLING.search(line) or re.search(r"(?:, line \d+, |:\d+: )in \S+$", before)
        if not (_NOISE.match(line) or _OUTSIDE.search(line))
        and not (_OUTSIDE.search(before) and "in " in before)
    ]
    text = "\n".join(dict.fromkeys(kept or lines[-10:]))
    return (
        text if len(text) <= MAX_GIST_CHARACTERS else text[:MAX_GIST_CHARACTERS].rpartition("\n")[0]
    )
