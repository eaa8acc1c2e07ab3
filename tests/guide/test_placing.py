"""What a small model writes, and where it lands."""

import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kenning.features.guide import writing
from kenning.features.guide.placing import Intent, place
from kenning.features.guide.source import Source, as_edits
from kenning.workspace.replace import replace

A, B = "def a():\n    return 1\n", "def b():\n    return 2\n"
A2 = A.replace("1", "10")
CLASS = "class K:\n    def a(self):\n        return 1\n\n    def b(self):\n        return 2\n"
DOC = '    """One.\n\n    Two.\n    """\n'
JS = "const x = 1;\n\nfunction a() {\n  return 1;\n}\n\nmodule.exports = { a };\n"
GO = "package p\n\n// A is one.\nfunc A() int {\n\treturn 1\n}\n\nfunc B() int {\n\treturn 2\n}\n"
RUST = "impl K {\n    fn a(&self) -> u8 {\n        1\n    }\n\n    fn b(&self) {}\n}\n"
TEST = "test('case {}', () => {{\n  check();\n}});\n"
METHOD = "func (x {}) String() string {{\n\treturn x.s\n}}\n"
GETTER = "class K:\n    @property\n    def a(self):\n        return 1\n"
SETTER = "@a.setter\ndef a(self, n):\n    pass\n"
LONG = "def f(x):\n" + "".join(f"    x = step_{n}(x, {n})\n" for n in range(100)) + "    return x\n"


def placed(path, old, reply, request="", hidden=(), **intent):
    source = Source(path, old)
    source.shown = set(range(len(source.lines))) - set(hidden)
    return place(source, reply, Intent(request, **intent))


@pytest.mark.parametrize(
    ("path", "old", "reply", "new"),
    [
        ("m.py", f"{A}\n\n{B}", A2, f"{A2}\n\n{B}"),
        ("m.py", f"{A}\n\n{B}", f"{A2}\n# Example\nr = a()\nprint(r)\n", f"{A2}\n\n{B}"),
        ("m.py", A, B, f"{A}\n\n{B}"),
        ("m.py", f"{A}\n\n{B}", f"{A2}\ndef b():\n    # ... as before\n", f"{A2}\n\n{B}"),
        ("m.py", CLASS, "def b(self):\n    return 3\n", CLASS.replace("2", "3")),
        ("m.py", CLASS, "class K:\n    def b(self):\n        return 3\n", CLASS.replace("2", "3")),
        ("m.py", CLASS, "def c(self):\n    pass\n", CLASS + "\n    def c(self):\n        pass\n"),
        ("m.py", f"# Why.\n@cache\n{A}", A2, f"# Why.\n@cache\n{A2}"),
        ("m.py", A.replace(":\n", f":\n{DOC}"), A2, A2.replace(":\n", f":\n{DOC}")),
        (
            "m.py",
            f'"""M."""\n\nimport os\n\n\n{A}',
            "import re\nimport sys\n\ndef a():\n    return re.A\n",
            '"""M."""\n\nimport os\nimport re\n\n\ndef a():\n    return re.A\n',
        ),
        (
            "m.py",
            "from g import calc\n\n\ndef a():\n    return calc()\n",
            "from g import area\n\ndef a():\n    return area()\n",
            "from g import area\n\n\ndef a():\n    return area()\n",
        ),
        ("m.py", "N = 1\nM = 2\n", "M = 3\n", "N = 1\nM = 3\n"),
        (
            "m.py",
            "import sys\nprint(1)\n",
            "import sys\nn = 2\nprint(n)\n",
            "import sys\nn = 2\nprint(n)\n",
        ),
        ("m.js", JS, "function a() {\n  return 2;\n}\n", JS.replace("return 1", "return 2")),
        ("m.go", GO, "func A() int {\n\treturn 3\n}\n", GO.replace("return 1", "return 3")),
        ("m.rs", RUST, "fn a(&self) -> u8 {\n    2\n}\n", RUST.replace(" 1\n", " 2\n")),
        (
            "a.ini",
            "[a]\nx = 1\n\n[b]\nport = 80\n",
            "port = 81\n",
            "[a]\nx = 1\n\n[b]\nport = 81\n",
        ),
        ("a.md", "# Title\n\nA long paragraph that must stay.\n", "New.\n", None),
        ("a.txt", "no newline", "still no newline\n", "still no newline"),
        ("a.json", '{"a": 1, "b": 2, "c": 3}\n', '{"b": 5}\n', None),
        ("m.py", A, "def a():\n    print()\n    # rest of the code remains the same\n", None),
        ("m.js", JS, "function a() {\n  /* ... existing code ... */\n}\n", None),
        ("m.py", CLASS, "class K:\n    pass\n", None),
        ("m.js", "const a = 1; const b = 2;\n", "const a = 3;\n", None),
        ("m.py", f"n = load()\n\n\n{A}", f"{A2}\nn = 3\nprint(a(n))\n", f"n = load()\n\n\n{A2}"),
        ("m.py", f"@route(1)\n@login\n{A}", f"@route(2)\n{A2}", f"@route(2)\n@login\n{A2}"),
        ("m.py", f"#!/bin/x\n# Licence\n{A}", f"# Fixed\n{A2}", f"#!/bin/x\n# Licence\n{A2}"),
        ("m.js", "export function a() {}\n", "function a(b) {}\n", "export function a(b) {}\n"),
        ("m.js", TEST.format(1), TEST.format(2), f"{TEST.format(1)}\n{TEST.format(2)}"),
        (
            "m.go",
            METHOD.format("A"),
            METHOD.format("B"),
            f"{METHOD.format('A')}\n{METHOD.format('B')}",
        ),
        ("m.rs", "struct P {}\n", "impl P {}\n", "struct P {}\n\nimpl P {}\n"),
        ("m.py", GETTER, SETTER, GETTER + "\n" + textwrap.indent(SETTER, "    ")),
        (
            "K.java",
            "class K {\n  @Override public int f() {\n    return 1;\n  }\n}\n",
            "class K {\n  public int f() {\n    return 2;\n  }\n}\n",
            "class K {\n  public int f() {\n    return 2;\n  }\n}\n",
        ),
    ],
)
def test_each_piece_lands_and_the_rest_stays(path, old, reply, new):
    assert placed(path, old, reply) == (new or old)


def test_a_definition_goes_only_if_the_request_removes_or_renames_it():
    both = f"{A}\n\n{B}"
    assert placed("m.py", both, A, "Remove b", removes=["b"]) == A
    assert placed("m.py", both, A, "Remove the comment from b", shortens=True) == both
    assert placed("m.py", both, A.replace("a()", "c()"), "Rename a to c") == both.replace(
        "a()", "c()"
    )


def test_the_class_that_the_request_names_is_the_one_that_changes():
    two, method = f"{CLASS}\n\nclass L:\n    n = 1\n", "def a(self):\n    return 5\n"
    assert placed("m.py", two, method, "add a to L") == two + "\n" + textwrap.indent(method, "    ")
    derived = CLASS.replace("K:", "K(Exception):")
    assert placed("m.py", CLASS, derived, "K must be an Exception") == derived


def test_one_name_of_an_import_goes_alone():
    old = "from os import path, sep\n\nprint(path)\n\n\n" + A
    assert placed("m.py", old, A, removes=["sep"]) == old
    assert placed("m.py", old, f"from os import path\n{A}", removes=["sep"]) == old.replace(
        ", sep", ""
    )


def test_a_fix_adds_only_what_it_uses():
    assert placed("m.py", A, f"{A2}\ndef test_a():\n    pass\n", adds=False) == A2
    uses_b = A.replace("1", "b()")
    assert placed("m.py", A, uses_b + B, adds=False) == f"{uses_b}\n\n{B}"
    assert placed("m.py", A, uses_b + B, adds=False, elsewhere={"b"}) == uses_b


def test_a_part_of_a_long_function_replaces_only_that_part():
    reply = "def f(x):\n    x = step_50(x, 50)\n    x = step_51(x, -51)\n"
    new = placed("m.py", LONG, reply, hidden=[*range(1, 45), *range(60, 102)])
    assert new == LONG.replace("(x, 51)", "(x, -51)")


LINES = st.lists(
    st.sampled_from(
        [
            *CLASS.splitlines(),
            *A.splitlines(),
            *B.splitlines(),
            "",
            "x = 1",
            "@d",
            "import os",
            "print(x)",
            "# c",
            "...",
        ]
    ),
    max_size=14,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(LINES, LINES, st.sets(st.integers(0, 14)), st.booleans())
def test_lines_that_were_not_shown_are_never_lost(old, reply, hidden, removes):
    marked = [f"{line}  # {n}" if n in hidden and line else line for n, line in enumerate(old)]
    text = "".join(f"{line}\n" for line in marked)
    new = placed(
        "m.py",
        text,
        "\n".join(reply),
        "a b x K os",
        hidden,
        removes=["a", "K", "os"] * removes,
        shortens=removes,
    )
    assert all(line in new.split("\n") for n, line in enumerate(marked) if n in hidden and line)


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(LINES.filter(any), LINES, st.sampled_from(["", "\n"]))
def test_the_edits_give_exactly_the_new_text(old, new, ending):
    text, wanted = "\n".join(old) + ending, "\n".join(new) + ending
    for edit in as_edits("m.py", text, wanted):
        text = replace(text, edit["old_string"], edit["new_string"])
    assert text == wanted


def test_what_is_plainly_wrong_is_caught_before_it_is_written():
    assert "syntax" in writing.problem_in("m.js", JS, JS.replace("a() {", "a( {"))
    assert "syntax" in writing.problem_in("m.js", JS, "function a() {\n  return 1;\n")
    assert "helper" in writing.problem_in("m.py", A, A.replace("1", "helper()"))
    assert not writing.problem_in("m.py", A.replace("1", "old()"), A.replace("1", "old() + 1"))
    assert writing.missing_imports("m.py", A, A.replace("1", "math.pi")) == ["import math"]


@pytest.mark.parametrize(("old", "new"), [("{};", "{a, b};"), ("{ z }", "{ z, a, b }")])
def test_each_function_that_was_asked_for_is_exported(old, new):
    source = Source("n.js", f"function z() {{}}\n\nmodule.exports = {old}\n").shown_whole()
    text = place(source, "function a() {}\nfunction b() {}\n", Intent("add a and b"))
    assert text.endswith(f"function b() {{}}\n\nmodule.exports = {new}\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("['z']", "['z', 'a']"),
        ('(\n    "z",\n)', '(\n    "a",\n    "z",\n)'),
        ('["z"] + more', '["z"] + more'),
        ('["z", "a"]', '["z", "a"]'),
        ('[n for n in dir() if n[0] != "_"]', '[n for n in dir() if n[0] != "_"]'),
    ],
)
def test_a_new_function_joins_a_plain_list_of_public_names(old, new):
    source = Source("n.py", f"__all__ = {old}\n\n\ndef z():\n    pass\n").shown_whole()
    text = place(source, "def a():\n    pass\n", Intent("add a"))
    assert text.startswith(f"__all__ = {new}\n") and "def a" in text


def test_a_reply_for_another_file_changes_nothing():
    source = Source("a.js", "function a() {}\n\nmodule.exports = { a };\n").shown_whole()
    reply = "function b() {}\n\nmodule.exports = { b };\n"
    assert place(source, reply, Intent("it is broken", adds=False)) == source.text


def test_a_copy_keeps_the_comments_that_it_leaves_out():
    source = Source("a.py", "def a():\n    # TODO more\n    return 1\n").shown_whole()
    assert place(source, "def a():\n    return 1\n", Intent("add b")) == source.text


def test_a_method_goes_without_the_docstring_of_its_class():
    text = 'class A:\n    """About A."""  # noqa\n    def a(self):\n        pass\n    def b(self):\n        pass\n'
    reply = "class A:\n    def b(self):\n        pass\n"
    new = place(Source("a.py", text).shown_whole(), reply, Intent("remove a", removes=["a"]))
    assert new == text.replace("    def a(self):\n        pass\n", "")
