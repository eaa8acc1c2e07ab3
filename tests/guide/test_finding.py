"""What is gathered from a project that is too large to send."""

import pytest

from kenning.features.guide import checking
from kenning.features.guide.excerpts import choose
from kenning.features.guide.finding import Finder
from kenning.protocol.messages import estimate_tokens
from tests.support.ken import write

FILLER = "".join(f"def step_{n}(x):\n    return x + {n}\n\n\n" for n in range(750))
PROJECT = {
    **{f"pkg/part_{n}.py": f"def part_{n}():\n    return {n}\n" for n in range(30)},
    "pkg/core.py": FILLER
    + "def invoice_total(lines):\n    return _round_cents(sum(lines))\n\n\n"
    + 'def _round_cents(n):\n    return int(n)\n\n\nclass Mailer:\n    """Sends."""\n\n'
    + '    def retry(self):\n        """Waits longer after each bounced message."""\n',
    "web/cart.js": "export const cartSize = (cart) => {\n  return cart.length;\n};\n",
    "tests/test_core.py": "def test_sum():\n    assert invoice_total([1.5]) == 1.5\n",
    "web/bits.js": "function left(n) {\n  return n << 1;\n}\n\nfunction right(n) {\n  return n >> 1;\n}\n"
    + "".join(
        f"function emit{n}(node) {{\n  return node.body;\n}}\n" for n in [*range(20), "While"]
    )
    + "// more\n" * 300,
    "examples/dump.py": "def to_dict(node):\n    return {}\n" + "# more\n" * 300,
    "logo.png": b"\x89PNG\0cartSize",
}
TRACEBACK = 'File "/srv/app/pkg/core.py", line 2002, in step_500'


@pytest.mark.parametrize(
    ("words", "failure", "wanted"),
    [
        ("invoice_total() loses the cents", "", "def invoice_total"),
        ("cartSize is off by one", "", "cartSize"),
        ("bounced messages are resent too soon", "", "def retry"),
        ("in bits.js, `a >> b` is off", "", "function right"),
        ("in bits.js, `while (x)` loses its body", "", "function emitWhile"),
        ("give Mailer a to_dict() method", "", "class Mailer"),
        ("tidy part_7.py", "", "def part_7"),
        (f"It crashes:\n{TRACEBACK}", "", "def step_500"),
        ("fix the failing test", "tests/test_core.py:2: in test_sum", "def _round_cents"),
    ],
)
def test_the_code_that_matters_is_found_within_the_budget(tmp_path, words, failure, wanted):
    write(tmp_path, PROJECT)
    finder = Finder(tmp_path, lambda _: True)
    finder.refresh()
    shown = "\n".join(source.render() for source in choose(finder.rank(words, failure), 400))
    assert wanted in shown and estimate_tokens(shown) < 600
    assert len(finder.map(["pkg/core.py"])) < 400


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"package.json": {"scripts": {"test": "vitest"}}}, "npm test"),
        ({"package.json": {"scripts": {"test": "echo none"}}, "a.test.js": ""}, "node --test"),
        ({"go.mod": ""}, "go test ./..."),
        ({"tests/test_a.py": ""}, "python3 -m unittest discover -s tests"),
        ({"test_a.py": "", ".venv/bin/pytest": ""}, ".venv/bin/python -m pytest -q --tb=short"),
        ({"Makefile": "test:\n\ttrue\n"}, "make test"),
        ({"latest.py": ""}, ""),
    ],
)
def test_the_projects_tests_are_told_from_its_files(tmp_path, files, command):
    write(tmp_path, files)
    assert checking.test_command(tmp_path, list(files), "/nowhere") == command


@pytest.mark.parametrize(
    ("summary", "count"),
    [("2 failed, 1 error in 3s", 3), ("FAILED (failures=4)", 4), ("# fail 2", 2), ("Oops", 1)],
)
def test_failures_are_counted(summary, count):
    assert checking.failure_count(summary) == count


@pytest.mark.parametrize(
    ("words", "path"),
    [
        ("part_9.check() lets anything through", "pkg/part_9.py"),
        (
            'File "outer.py", line 2, in start\n  File "pkg/part_3.py", line 2, in check',
            "pkg/part_3.py",
        ),
    ],
)
def test_of_many_namesakes_the_qualified_or_innermost_comes_first(tmp_path, words, path):
    write(tmp_path, {f"pkg/part_{n}.py": "def check():\n    return 1\n" for n in range(10)})
    write(tmp_path, {"outer.py": "def start():\n    return go()\n"})
    finder = Finder(tmp_path, lambda _: True)
    finder.refresh()
    assert finder.rank(words)[0].source.path == path


def test_a_method_right_below_a_docstring_comes_before_what_only_calls_it(tmp_path):
    method = 'class A:\n    """About."""\n    def work(self, n):\n        return n + 1\n'
    write(tmp_path, {"a.py": f"{method}\n\ndef work_on(a, n):\n    return a.work(n)\n"})
    (finder := Finder(tmp_path, lambda _: True)).refresh()
    ranked = finder.rank("fix it", "suspect 1.000 8 a.py\nsuspect 0.900 4 a.py")
    assert [each.name for each in ranked] == ["work", "work_on"]
