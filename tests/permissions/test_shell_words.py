"""The analysis against bash itself."""

import subprocess

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from kenning.permissions.shell.analysis import analyse
from kenning.permissions.shell.expansion import UNKNOWN

# PATH leads nowhere, so each command ends up here and only has its words recorded.
RECORDER = r"""command_not_found_handle() { printf '%s\1' "$@" $'\2' >&9; }; exec 9>"$1"; eval "$2"; wait"""
WORD_PARTS = [
    *("a", "b", "p", "x=", "=", " ", " ", " ", "'", '"', "\\", "\\\n", "#", "*", "?", "[ab]", "["),
    *("]", "{", "}", ",", "{a,b}", "{1..3}", "..", "~", "$", "$v", "${v}", '"$v"', "$'a\\tb'"),
    *("''", "é", "\r", "!", "-", "$e", ":"),
]
STRUCTURE = [
    *(";", "\n", " && ", " | ", "(", ")", "$(", "`", "{ ", "; }", " 2>&1", " </dev/null", "<("),
    *("<<E\n", "<<'E'\n", "\nE\n", "if p; then ", "; fi", "for v in a b; do ", "; done", "$(p a)"),
    *("p ", "p "),
]
SETTINGS = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def compare(folder, text):
    text = f"v='a *'; e=; p {text}"
    env = {"PATH": "/nonexistent", "HOME": "/nonexistent", "LC_ALL": "C.UTF-8"}
    work, record = folder / "work", folder / "record"
    work.mkdir(exist_ok=True)
    for name in ("a", "ab", "b c", ".a"):
        (work / name).touch()
    script = analyse(text, work, env)
    if script.doubts:
        return False
    argv = ["/bin/bash", "-c", RECORDER, "bash", record, text]
    subprocess.run(argv, cwd=work, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    ran = [one.split("\1")[:-1] for one in record.read_bytes().decode().split("\2\1")[:-1]]
    foreseen = [command.words for command in script.commands]
    for words in ran:
        assert any(agrees(expected, words) for expected in foreseen), (text, words, foreseen)
    return bool(ran)


def agrees(expected, words):
    known = next((i for i, word in enumerate(expected) if UNKNOWN in word), None)
    return list(expected[:known]) == words[:known]


@pytest.mark.parametrize(
    "text", ["a 'b c' \"$v\" $e", "a | p b && p $v", "a; for v in a b; do p $v; done"]
)
def test_plain_commands_raise_no_doubt(tmp_path, text):
    assert compare(tmp_path, text)


@settings(SETTINGS, max_examples=400)
@given(st.lists(st.sampled_from(WORD_PARTS), max_size=8).map("".join))
@example("$v$ ~$e")
@example("~$e ~/a ~'b' x=~ <(p a)")
def test_words_are_those_that_bash_passes(tmp_path, text):
    compare(tmp_path, text)


@settings(SETTINGS, max_examples=600)
@given(st.lists(st.sampled_from(WORD_PARTS[:12] + STRUCTURE), max_size=10).map("".join))
@example("a `p b` `p c`")
@example("<<E | p b\n`p c`\nE\np d")
@example("\"$(p <<'E'\n)\nE\n)\"; p b")
@example("a 0</dev/null b")
def test_bash_runs_no_command_that_was_not_foreseen(tmp_path, text):
    compare(tmp_path, text)


@settings(SETTINGS, max_examples=300)
@given(st.text("ab \n\\'\"$`(){}[]<>|&;#*=~!", max_size=40))
def test_any_text_gets_an_answer(tmp_path, text):
    script = analyse(text, tmp_path, {})
    assert all(command.words for command in script.commands)
