"""Finding a faulty line by what the real tiny model expects there."""

import pytest

from kenning import Options, Session, events
from kenning.features.guide import prompts
from kenning.features.guide.doubts import altered
from kenning.models.schemas import exactly
from tests.support.ken import needs_program
from tests.support.turns import only, send

NAMES = [
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
]
RIGHT = (
    "def numbers():\n    table = {}  # zwölf ½\n"
    + "".join(f'    table["{name}"] = {n}\n' for n, name in enumerate(NAMES, 1))
    + "".join(f'    table["minus {name}"] = -{n}\n' for n, name in enumerate(NAMES, 1))
    + "    return table\n"
)
TEST = "from words import numbers\n\n\ndef test_six():\n    assert numbers()['six'] * 2 == 12\n"


@pytest.mark.parametrize(
    "wrong", [RIGHT.replace("] = 6", "] = 9"), RIGHT.replace('    table["six"] = 6\n', "")]
)
@pytest.mark.anyio
async def test_a_wrong_or_missing_line_is_mended_and_no_other_guess_stays(
    ken, engines, monkeypatch, wrong
):
    needs_program("bwrap")
    ken.write({"words.py": wrong, "test_words.py": TEST})
    # It is too small to sort a request.
    monkeypatch.setattr(prompts, "TASK_SCHEMA", exactly(kind={"enum": ["failing_test"]}))
    async with Session.open(ken.workspace, Options(model="local/tiny", mode="auto")) as session:
        seen = await send(session, "fix the failing test")
    assert "Checking numbers line by line" in {one.label for one in only(events.Progress, seen)}
    assert ken.read("words.py").decode() == RIGHT


def test_a_command_that_the_tiny_model_makes_up_is_not_run(ken, engines):
    done = ken(
        "--model", "local/tiny", "--mode", "auto", "Repair the broken unit test", status=None
    )
    assert "command rm" not in done.stderr and "list_files" in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ("    return islice(seq, 1, None, n)", "    return islice(seq, 0, n)", "seq, 0, None, n)"),
        ("if a and b.ready:", "if not a and c:", "if not a and b.ready:"),
        ("copy = self.data", "copy = self.data.copy()", "copy = self.data.copy()"),
    ],
)
def test_a_line_keeps_the_end_that_the_model_has_not_seen(old, new, wanted):
    assert any(line.endswith(wanted) for line in altered(old, new))


def test_a_condition_is_not_dropped_to_please_a_test():
    assert altered("if text[0] in QUOTES and text[0] == text[-1]:", "if text[0] in QUOTES:") == []
