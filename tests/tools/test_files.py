import os

import pytest
from PIL import Image

from tests.support.calls import edit, read, write
from tests.support.scripted import call, say
from tests.support.turns import results_of

pytestmark = pytest.mark.anyio


async def test_one_failing_edit_changes_no_file(ken):
    files = {"a": "one", "b": "two", "c": "three"}
    ken.write(files)
    (result,) = await results_of(
        ken, edit(("a", "one", "1"), ("b", "nope", "2"), ("c", "three", "3"))
    )
    assert result.is_error and "Edit 2, b" in result.text
    assert {path.name: path.read_text() for path in ken.workspace.iterdir()} == files


async def test_one_failing_write_leaves_nothing_behind(ken):
    ken.write({"file": "x"})
    files = [{"path": "new/deep/a", "content": "a"}, {"path": "file/b", "content": "b"}]
    (result,) = await results_of(ken, ("write_files", {"files": files}))
    assert result.is_error and os.listdir(ken.workspace) == ["file"]


async def test_an_edited_file_keeps_its_mode_and_its_links(ken):
    ken.write({"run.sh": "echo a\n", "shared": "a\n"})
    folder = ken.workspace
    (folder / "run.sh").chmod(0o751)
    (folder / "soft").symlink_to("run.sh")
    (folder / "hard").hardlink_to(folder / "shared")
    await results_of(ken, edit(("soft", "a\n", "b\n"), ("hard", "a", "b")))
    assert (folder / "soft").is_symlink() and (folder / "run.sh").stat().st_mode & 0o777 == 0o751
    assert (ken.read("run.sh"), ken.read("shared")) == (b"echo b\n", b"b\n")


async def test_a_whole_file_is_written_only_over_what_the_model_has_seen(ken):
    ken.write({"a": "one\ntwo\n"})
    unread, _, changed, _, still_changed, _, written = await results_of(
        ken,
        write("a", "1"),
        read("a"),
        lambda: ken.write({"a": "one\ntwo\nthe user's line\n"}),
        write("a", "2"),
        edit(("a", "one", "uno")),
        write("a", "3"),
        read("a"),
        write("a", "4"),
    )
    assert "not read it" in unread.text
    assert "changed since" in changed.text and "changed since" in still_changed.text
    assert not written.is_error and ken.read("a") == b"4"


def test_what_was_read_is_remembered_on_resume(ken, model):
    ken.write({"a": b"\xef\xbb\xbfone\r\n# caf\xe9\r\n"})
    ken.calls(read("a"))
    ken.calls(write("a", "two\n# caf\ufffd\n"), flags=("--continue", "--mode", "unrestricted"))
    assert ken.read("a") == b"\xef\xbb\xbftwo\r\n# caf\xe9\r\n"


async def test_awkward_files_get_a_bounded_answer(ken):
    ken.write(
        {"binary": b"\x7fELF\0\0", "line": "x" * 5_000_000, "log": "a line\n" * 10_000, "empty": ""}
    )
    os.truncate(ken.workspace / "log", 2 << 30)
    os.mkfifo(ken.workspace / "fifo")
    names = ["binary", "line", "log", "fifo", "empty", "missing", ".", "/dev/zero"]
    results = await results_of(ken, *map(read, names), edit(("fifo", "a", "b")), write("fifo", "a"))
    expected = [
        "binary",
        "cut here",
        "offset=",
        "pipe",
        "empty",
        "not exist",
        "folder",
        "device",
        "pipe",
        "pipe",
    ]
    for result, words in zip(results, expected, strict=True):
        assert words in result.text and len(result.text) <= 30_000


async def test_paging_through_a_file_loses_no_line(ken):
    lines = [f"line {number}" for number in range(1, 6001)]
    ken.write({"a": "\n".join(lines) + "\n"})
    first, window, beyond = await results_of(
        ken, read("a"), read("a", offset=10, limit=2), read("a", offset=6001)
    )
    _, *page, footer = first.text.split("\n")
    assert page == [f"{number}\t{line}" for number, line in enumerate(lines[: len(page)], 1)]
    assert f"offset={len(page) + 1}" in footer
    assert window.text == "==> a (lines 10-11 of 6000)\n10\tline 10\n11\tline 11"
    assert beyond.is_error


@pytest.mark.parametrize("dialect", ["messages", "responses", "chat"])
def test_an_image_is_scaled_and_sent(ken, model, dialect):
    Image.new("RGB", (4000, 1000), "red").save(ken.workspace / "wide.png")
    model.script(call("read_files", paths=["wide.png"]), say("Red."))
    ken("look", env=model.env(dialect))
    assert "iVBORw0KGgoAAAANSUhEUgAABiAAAAGI" in model.requests[-1].text  # a PNG of 1568 x 392


async def test_listing_and_search_respect_gitignore_even_with_a_glob(ken):
    ken.write(
        {".gitignore": "build/\n*.gen.py\n", "src/a.py": "needle\n", "src/b.gen.py": "needle\n"}
    )
    ken.write(
        {"build/c.py": "needle\n", "src/deep/er/d.py": "x\n-needle\n", "notes.txt": "needle\n"}
    )
    listed, globbed, found, dashed, broken = await results_of(
        ken,
        ("list_files", {}),
        ("list_files", {"glob": "*.py"}),
        ("search_files", {"pattern": "^needle", "glob": "**/*.{py,js}"}),
        ("search_files", {"pattern": "-needle", "path": "src", "context": 1}),
        ("search_files", {"pattern": "("}),
    )
    assert listed.text.split("\n") == [".gitignore", "notes.txt", "src/a.py", "src/deep/ (1 file)"]
    assert globbed.text.split() == ["src/a.py", "src/deep/er/d.py"]
    assert found.text == "src/a.py:1:needle"
    assert dashed.text.split() == ["src/deep/er/d.py:1-x", "src/deep/er/d.py:2:-needle"]
    assert broken.is_error and "regex" in broken.text


async def test_deleting_and_making_folders(ken):
    ken.write({"keep/a": "a", "old/b": "b"})
    (ken.workspace / "link").symlink_to("keep")
    partly_missing, itself, _, _ = await results_of(
        ken,
        ("delete_files", {"paths": ["keep/a", "nothing"]}),
        ("delete_files", {"paths": ["."]}),
        ("delete_files", {"paths": ["link/", "old", "old/b"]}),
        ("make_directory", {"path": "new/sub"}),
    )
    assert partly_missing.is_error and itself.is_error
    assert sorted(os.listdir(ken.workspace)) == ["keep", "new"] and ken.read("keep/a") == b"a"


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("a.py", "x = (1)\n", "x = (1\n"),
        ("a.json", '{"a": 1}', '{"a": }'),
        ("a.yaml", "a: !Ref [1]\n", "a: [1\nb: 2\n"),
        ("a.toml", "a = 1\n", "a = \n"),
        ("a.xml", "<a/>", "<a>"),
        ("a.sh", "if true; then :; fi\n", "if true; then :\n"),
    ],
)
async def test_a_syntax_error_is_reported_by_the_edit_that_made_it(ken, name, good, bad):
    created, broke, again = await results_of(
        ken, write(name, good), write(name, bad), write(name, "\n" + bad)
    )
    assert "syntax" not in created.text and "syntax" not in again.text
    assert "syntax error" in broke.text and "line" in broke.text


async def test_a_file_name_that_is_not_utf8(ken):
    (ken.workspace / os.fsdecode(b"caf\xe9")).write_text("needle")
    listed, found = await results_of(
        ken, ("list_files", {}), ("search_files", {"pattern": "needle"})
    )
    assert (listed.text, found.text) == ("caf\ufffd", "caf\ufffd:1:needle")


async def test_a_file_that_was_read_in_part_is_not_overwritten(ken):
    ken.write({"a": "1\n2\n3\n4\n", "latin": b"a=1 # caf\xe9\n"})
    steps = [
        read("a", limit=2),
        read("a", offset=4),
        write("a", "x"),
        read("a", offset=3),
        write("a", "x"),
    ]
    *_, early, _, late, _, lossy = await results_of(
        ken, *steps, read("latin"), write("latin", "a=2 # caf\ufffd\n")
    )
    assert "from line 3" in early.text and not late.is_error
    assert lossy.is_error and ken.read("latin") == b"a=1 # caf\xe9\n"


async def test_globs_in_the_forms_that_models_write(ken):
    ken.write(dict.fromkeys(["src/c1.py", "src/x.ts", "app/[id]/page.js"], ""))
    expected = {
        "c[0-9].py": "src/c1.py",
        "*.[jt]s": "app/[id]/page.js src/x.ts",
        "app/[id]/*": "app/[id]/page.js",
        f"{ken.workspace}/src/*.py": "src/c1.py",
        "src/": "src/c1.py src/x.ts",
        "*.py, *.ts": "src/c1.py src/x.ts",
        "!src": "app/[id]/page.js",
    }
    results = await results_of(ken, *(("list_files", {"glob": glob}) for glob in expected))
    assert [" ".join(result.text.split()) for result in results] == list(expected.values())


async def test_a_listing_shows_links_and_empty_folders(ken):
    ken.write({"src/a": ""})
    (ken.workspace / "src/new").mkdir()
    (ken.workspace / "link").symlink_to("src")
    (listed,) = await results_of(ken, ("list_files", {}))
    assert listed.text.split("\n") == ["link -> src", "src/a", "src/new/ (empty)"]


async def test_many_edits_to_a_repetitive_file_are_counted_exactly(ken):
    ken.write({"data": "".join(f"{n},foo\nsame\n" for n in range(4000))})
    change = {"path": "data", "old_string": "foo", "new_string": "bar", "replace_all": True}
    (result,) = await results_of(ken, ("edit_files", {"files": [change]}))
    assert result.summary == "+4000 -4000"


async def test_python_runs_the_edited_source_however_soon_it_follows(ken):
    run = "command", {"command": "python -c 'import m; print(m.x)'"}
    steps = [
        write("m.py", "x = 1"),
        run,
        edit(("m.py", "1", "2")),
        run,
        edit(("m.py", "2", "3")),
        run,
    ]
    results = await results_of(ken, *steps)
    assert [result.text for result in results[1::2]] == ["1\n", "2\n", "3\n"]


def test_ignore_files_hide_neither_a_repository_below_them_nor_a_folder_that_is_named(ken):
    ken.write({"a.py": "needle", "env/.gitignore": "*", "env/lib/b.py": "needle"})
    ken.commit()
    (ken.workspace.parent / ".gitignore").write_text("*\n")
    everywhere, inside, listed = ken.calls(
        ("search_files", {"pattern": "needle"}),
        ("search_files", {"pattern": "needle", "path": "env/lib"}),
        ("list_files", {"path": "env/lib"}),
    )
    assert (everywhere, inside, listed) == (
        "a.py:1:needle",
        "env/lib/b.py:1:needle",
        "env/lib/b.py",
    )
