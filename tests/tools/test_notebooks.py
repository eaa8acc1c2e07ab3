import json

import pytest

from tests.support.calls import edit, read, symbols, write
from tests.support.scripted import say

PICTURE = "iVBORw0KGgo" + "A" * 50_000


def cell(kind, source, *outputs):
    own = {"execution_count": 1, "outputs": list(outputs)} if kind == "code" else {}
    made = {"cell_type": kind, "id": str(len(source)), "metadata": {}, "source": source, **own}
    return dict(sorted(made.items()))


NOTEBOOK = {
    "cells": [
        cell("markdown", ["# Café\n", f"![](data:image/png;base64,{PICTURE})"]),
        cell(
            "code",
            ["%matplotlib inline\n", "def area(r):\n", '    return "big"\n', "area(2)"],
            {"output_type": "stream", "name": "stdout", "text": ["1%\r100%\n", 'return "big"\n']},
            {"output_type": "display_data", "data": {"image/png": PICTURE, "text/plain": "<Plot>"}},
        ),
        cell(
            "code",
            "1/0",
            {
                "output_type": "error",
                "ename": "Zero",
                "evalue": "no",
                "traceback": ["\x1b[31mat 1"],
            },
        ),
    ],
    "metadata": {"kernelspec": {"name": "python3"}},
    "nbformat": 4,
    "nbformat_minor": 5,
}
SHOWN = """\
1\t# [cell 1: markdown]
2\t# Café
3\t![](data:image/png;base64,…)
4\t# [cell 2: code]
5\t%matplotlib inline
6\tdef area(r):
7\t    return "big"
8\tarea(2)
out\t100%
out\treturn "big"
out\t<Plot>
out\t[image/png]
9\t# [cell 3: code]
10\t1/0
out\tat 1
out\tZero: no"""


def test_a_notebook_shows_its_cells(ken, model):
    ken.write(
        {"a.ipynb": NOTEBOOK, "broken.ipynb": "<<<<<<< HEAD\n" + json.dumps(NOTEBOOK, indent=1)}
    )
    shown, broken, uses = ken.calls(
        read("a.ipynb"), read("broken.ipynb"), symbols("references", "area", "a.ipynb")
    )
    assert shown.partition("\n")[2] == SHOWN
    assert "<<<<<<<" in broken and "AAAA" not in broken
    assert "a.ipynb:6 (definition): def area(r):\na.ipynb:8: area(2)" in uses
    model.script(say("Seen."))
    ken("see this", input=json.dumps(NOTEBOOK))
    assert "def area(r):" in model.requests[-1].text and "AAAA" not in model.requests[-1].text


@pytest.mark.parametrize(
    "save",
    [
        lambda notebook: json.dumps(notebook, indent=1, ensure_ascii=False) + "\n",
        lambda notebook: "\ufeff" + json.dumps(notebook, indent=2).replace("\n", "\r\n"),
        lambda notebook: json.dumps(notebook, indent="\t").replace("{", "{\n  ", 1),
        json.dumps,
    ],
)
def test_an_edit_changes_only_the_code(ken, save):
    ken.write({"a.ipynb": save(NOTEBOOK)})
    ken.calls(
        edit(
            ("a.ipynb", 'return "big"', 'é = "\\n"\n    return é'),
            ("a.ipynb", "10\t1/0", "10\t1/2"),
        )
    )
    expected = json.loads(json.dumps(NOTEBOOK))
    expected["cells"][1]["source"][2:3] = ['    é = "\\n"\n', "    return é\n"]
    expected["cells"][2]["source"] = "1/2"
    assert ken.read("a.ipynb").decode() == save(expected)


def test_cells_are_added_and_removed_by_their_headings(ken):
    ken.write({"a.ipynb": NOTEBOOK})
    *_, output, headless, _ = ken.calls(
        edit(("a.ipynb", "# [cell 3: code]\n1/0\n", "")),
        edit(("a.ipynb", "area(2)", "area(2)\n# [cell: markdown]\nMore\n# [cell: code]\nx = 1")),
        edit(("a.ipynb", "<Plot>", "<Other>")),
        edit(("a.ipynb", "# [cell 1: markdown]\n", "")),
        edit(("a.ipynb", '"name": "python3"', '"name": "other"')),
    )
    saved = json.loads(ken.read("a.ipynb"))
    *old, words, code = saved["cells"]
    assert old == NOTEBOOK["cells"][:2] and saved["metadata"]["kernelspec"]["name"] == "other"
    assert words == cell("markdown", ["More"]) | {"id": words["id"]} and words["id"] != code["id"]
    assert code == cell("code", ["x = 1"]) | {"id": code["id"], "execution_count": None}
    assert "not found" in output and "each cell needs" in headless


def test_a_notebook_is_written_as_cells_and_never_as_bare_code(ken):
    _, bare = ken.calls(write("a.ipynb", "# [cell: code]\nx = 1\n"), write("a.ipynb", "x = 2\n"))
    assert "is a notebook" in bare
    assert [one["source"] for one in json.loads(ken.read("a.ipynb"))["cells"]] == [["x = 1"]]


def test_a_long_notebook_comes_as_a_list_of_cells(ken):
    cells = [cell("code", f"step_{n}()\n" + "print('some words')\n" * 98) for n in range(40)]
    ken.write({"a.ipynb": NOTEBOOK | {"cells": cells}})
    [outline] = ken.calls(read("a.ipynb"))
    assert "\n3940-4040 [cell 40: code] step_39()\n" in outline


def test_a_picture_that_was_not_shown_is_not_written_over(ken):
    ken.write({"a.ipynb": NOTEBOOK})
    as_read = "# [cell 1: markdown]\n![](data:image/png;base64,…)\n"
    _, written = ken.calls(read("a.ipynb"), write("a.ipynb", as_read))
    assert "No file was written" in written and json.loads(ken.read("a.ipynb")) == NOTEBOOK
