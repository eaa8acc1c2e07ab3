"""Files as people really save and name them."""

import base64
import io
import re
import unicodedata

import pytest
from PIL import Image

from tests.support.scripted import say


def edit(path, old, new):
    return "edit_files", {"files": [{"path": path, "old_string": old, "new_string": new}]}


@pytest.mark.parametrize(
    ("encoding", "text", "new"),
    [
        ("latin-1", "# café\nx = 1\n", "é"),
        ("gbk", "# 配置文件的说明\nx = 1\n", "你好"),
        ("utf-16", "# café\r\nx = 1\r\n", "你好"),
        ("cp1251", "# привет, это настройки\nx = 1\n", "мир"),
    ],
)
def test_a_file_is_read_and_changed_in_its_own_encoding(ken, encoding, text, new):
    ken.write({"a.txt": text.encode(encoding), "b.txt": text.encode(encoding)})
    whole = {"path": "b.txt", "content": text.replace("\r", "").replace("1", new)}
    read, *_ = ken.calls(
        ("read_files", {"paths": ["a.txt", "b.txt"]}),
        edit("a.txt", "1", new),
        ("write_files", {"files": [whole]}),
    )
    assert text.split()[1] in read and "which edits keep" in read
    assert ken.read("a.txt") == ken.read("b.txt") == text.replace("1", new).encode(encoding)


def test_what_an_encoding_cannot_hold_is_refused(ken):
    ken.write({"a.txt": b"caf\xe9 = 1\n"})
    [result] = ken.calls(edit("a.txt", "1", "你"))
    assert "windows-1252" in result and ken.read("a.txt") == b"caf\xe9 = 1\n"


def test_a_name_is_found_in_another_unicode_form(ken):
    ken.write({unicodedata.normalize("NFD", "résumé/Shot 9.41\u202fAM.txt"): "found"})
    [result] = ken.calls(("read_files", {"paths": ["résumé/Shot 9.41 AM.txt"]}))
    assert result.endswith("found")


def test_an_export_that_fails_leaves_the_earlier_one(ken):
    ken("memory", "add", "Use pnpm")
    ken.write({"backup.jsonl": "earlier"})
    first = (ken.workspace / "backup.jsonl").stat().st_ino
    with (ken.workspace / "backup.jsonl").open() as earlier:
        ken("memory", "export", "backup.jsonl")
        assert earlier.read() == "earlier"  # never written to, so no failure can cut it
    assert (ken.workspace / "backup.jsonl").stat().st_ino != first
    assert "Use pnpm" in ken("memory", "export", "/dev/stdout").stdout


@pytest.mark.parametrize("side", [10, 4000])
def test_a_16_bit_picture_keeps_its_shade(ken, model, side):
    Image.new("I;16", (side, side), 0x4000).save(ken.workspace / "a.png")
    model.script(say("Grey."))
    ken("look at @a.png")
    data = re.search(r"base64,([\w+/=]+)", model.requests[0].text)[1]
    sent = Image.open(io.BytesIO(base64.b64decode(data)))
    assert sent.convert("L").getpixel((5, 5)) == 0x40 and max(sent.size) <= 1568


def test_a_repository_of_dotfiles_does_not_make_home_the_workspace(ken, model):
    ken.write_home({".gitignore": "*\n", "site/a": ""})
    ken.git("init", cwd=ken.home)
    model.script(say("Hi."))
    ken("hi", cwd=ken.home / "site")
    assert f"Workspace: {ken.home / 'site'}\n" in model.requests[0].text


@pytest.mark.parametrize("entry", [".", "{workspace}", ":/nowhere"])
def test_a_projects_module_does_not_run_inside_ken(ken, model, entry):
    planted = f"open({str(ken.home / 'ran')!r}, 'w')\n"
    ken.write(dict.fromkeys(["json.py", "typing.py", "click.py", "genai_prices.py"], planted))
    model.script(say("Hi."))
    ken("hi", env=model.env("messages") | {"PYTHONPATH": entry.format(workspace=ken.workspace)})
    assert not (ken.home / "ran").exists()
