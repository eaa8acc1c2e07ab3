"""What undo restores, and what it says that it cannot."""

import asyncio
import os

import pytest

from kenning.features.undo.checkpoints import scanning
from kenning.protocol.errors import KenError
from kenning.protocol.events import FilesChanged
from tests.support.ken import write
from tests.support.scripted import call
from tests.support.turns import only
from tests.undo.helpers import edit, paths, picture, put, sh

pytestmark = pytest.mark.anyio

COMMANDS = [
    "chmod 644 secret; chmod -x run.sh; chmod 755 d",
    "rm -r secret run.sh d link empty",
    "mkdir -p a/b/c; echo x > a/b/f; ln -s nowhere dangling",
    "mv d e; mv secret e/",
    "rm secret; mkdir secret; echo x > secret/f",
    "rm -r d; echo x > d",
    "mkdir other; echo other > other/f; rm -r d; ln -s other d",
    "rm link; echo x > link; ln -sf secret run.sh",
    "ln -f secret run.sh",
    "printf '\\0\\1\\2' >> secret; : > run.sh",
    "cp -p run.sh t; printf X | dd of=run.sh conv=notrunc; touch -r t run.sh; rm t",
    "echo x > $'new\\nline'; echo x > $'caf\\xe9'; echo x > ':(top)*'; echo x > ./-rf; rm 中文",
]


async def test_any_change_of_bytes_modes_or_kinds_is_undone_and_redone(ken, start):
    ken.write({"secret": b"caf\xe9\r\n", "run.sh": "#!/bin/sh", "d/f": "f", "中文": "字"})
    for name, mode in {"secret": 0o600, "run.sh": 0o750, "d": 0o700}.items():
        (ken.workspace / name).chmod(mode)
    (ken.workspace / "link").symlink_to("d/f")
    (ken.workspace / "empty").mkdir()
    agent, before = start(), picture(ken.workspace)
    for command in COMMANDS:
        await agent.turn(sh(command))
        after = picture(ken.workspace)
        assert after != before and agent.session.turn.changed_files, command
        for step, expected in ((agent.undo, before), (agent.redo, after), (agent.undo, before)):
            assert (await step()).complete, command
            assert picture(ken.workspace) == expected, command


async def test_git_settings_have_no_effect_and_the_repository_is_untouched(ken, start, monkeypatch):
    ken.write({".gitattributes": "* text=auto eol=lf ident filter=up\n", "f": "$Id$ a\r\n"})
    ken.commit()
    ken.write({"f": "$Id: x $ stashed\r\n"})
    ken.git("stash")
    ken.write({"f": "$Id: x $ a\r\n", "staged": "s\r\n"})
    ken.git("add", "staged")
    config = '[filter "up"]\nclean = tr a-z A-Z\n[core]\nautocrlf = true\nexcludesFile = ~/all\n'
    ken.write_home({".gitconfig": config, "all": "*\n", ".config/git/ignore": "*\n"})
    monkeypatch.setenv("GIT_INDEX_FILE", str(ken.home / "index"))
    monkeypatch.setenv("GIT_DIR", str(ken.home))
    agent, before, repository = start(), picture(ken.workspace), picture(ken.workspace / ".git")
    await agent.turn(sh("echo b > f; rm staged; echo x > new"))
    await agent.undo()
    assert (picture(ken.workspace), picture(ken.workspace / ".git")) == (before, repository)


async def test_file_tools_are_covered_anywhere(ken, start):
    ken.write({".gitignore": ".env\nbuild/\n", ".env": "A=1\n", "build/deep/x": "x"})
    (ken.workspace / "build/empty").mkdir()
    (ken.workspace / "build/link").symlink_to(ken.home)
    agent, before = start(), picture(ken.workspace)
    await agent.turn(
        edit(".env", "1", "2"),
        sh("echo B=1 >> .env"),
        call("delete_files", paths=["build"]),
        call("make_directory", path="a/b"),
        put(ken.home / "outside/file", "x"),
    )
    assert not (await agent.undo()).not_covered
    assert picture(ken.workspace) == before and not (ken.home / "outside").exists()


async def test_an_edit_keeps_its_hard_links(ken, start):
    ken.write({"a": "one\n"})
    os.link(ken.workspace / "a", ken.workspace / "b")
    agent = start()
    await agent.turn(edit("a", "one", "two"))
    await agent.undo()
    assert ken.read("b") == b"one\n" and (ken.workspace / "a").samefile(ken.workspace / "b")


async def test_commands_are_covered_in_nested_repositories_and_added_folders(ken, start):
    ken.write({".gitignore": "*.log\nout/\n", "out/forced": "1", "lib/f": "1", "lib/a.log": "1"})
    ken.git("init", cwd=ken.workspace / "lib")
    ken.git("init")
    ken.git("add", "-f", "out/forced")
    ken.write_home({"extra/f": "1"})
    agent, before = start(add_dirs=[ken.home / "extra"]), picture(ken.workspace)
    await agent.turn(sh("rm lib/f lib/a.log out/forced ~/extra/f"))
    assert not (await agent.undo()).not_covered
    assert picture(ken.workspace) == before and (ken.home / "extra/f").exists()


async def test_a_workspace_below_the_top_follows_the_rules_above_it(ken, start):
    ken.write({".gitignore": "build/\nscratch/\n", "app/f": "1", "scratch/f": "1"})
    ken.git("init")
    for folder, not_covered in (("app", ["build/"]), ("scratch", [])):
        agent = start(ken.workspace / folder)
        await agent.turn(sh("rm f; mkdir build; echo x > build/a"))
        assert paths((await agent.undo()).not_covered) == not_covered
        assert ken.read(f"{folder}/f") == b"1"


async def test_what_is_ignored_comes_back_and_what_is_built_is_named(ken, start):
    ignored = {"a.log": "1", "data/deep/x": "1", "dist/deep/x": "1", "build/x": "1"}
    ken.write({".gitignore": "*.log\ndata/\ndist/\nbuild/\n__pycache__/\n", "f": "1", **ignored})
    ken.commit()
    agent = start()
    await agent.turn(sh("git status; sleep 0.05"))
    command = "echo 2 | tee f a.log d*/deep/x; mkdir __pycache__; git commit -qam x"
    (changed,) = only(FilesChanged, await agent.turn(sh(command)))
    assert changed.paths == ["a.log", "data/deep/x", "f", ".git/"]
    assert paths((await agent.undo()).not_covered) == changed.not_covered == ["dist/"]
    assert ken.read("a.log") == ken.read("data/deep/x") == b"1"


@pytest.mark.parametrize(
    "command",
    ["rm .gitignore", "echo 'src/' > .gitignore", "mv out shown", "mv a.log a.txt", "git init"],
)
async def test_a_file_that_only_came_into_sight_is_not_deleted(ken, start, command):
    ken.write({".gitignore": "*.log\nout/\n", "a.log": "log", "out/x": "out", "src/y": "src"})
    agent = start()
    await agent.turn(sh(command), sh("echo x > new"))
    await agent.undo()
    contents = [content for _, content in picture(ken.workspace).values() if content]
    assert sorted(contents) == [b"*.log\nout/\n", b"log", b"out", b"src"]


async def test_an_added_folder_that_was_deleted_comes_back(ken, start):
    ken.write_home({"extra/d/f": "1"})
    agent = start(add_dirs=[ken.home / "extra"])
    await agent.turn(sh("rm -r ~/extra"))
    await agent.undo()
    assert (ken.home / "extra/d/f").read_text() == "1"


async def test_a_pipe_is_never_opened(ken, start):
    os.mkfifo(ken.workspace / "pipe")
    agent = start()
    await agent.turn(sh("mkfifo other; echo x > f"))
    assert paths((await agent.undo()).not_covered) == ["other"]
    assert sorted(picture(ken.workspace)) == ["other", "pipe"]


async def test_home_gets_no_snapshot_and_says_so(ken, start):
    ken.write_home({"private": "never copied"})
    agent = start(ken.home)
    (changed,) = only(FilesChanged, await agent.turn(put("f", "x"), sh("echo x > g")))
    assert changed.paths == ["f"] and changed.not_covered == [
        f"what commands changed in {ken.home}"
    ]
    plan = await agent.undo()
    assert paths(plan.files) == ["f"] and not plan.complete and plan.not_covered


async def test_too_many_files_get_no_snapshot(ken, start, monkeypatch):
    monkeypatch.setattr(scanning, "MAX_ENTRIES", 3)
    ken.write(dict.fromkeys("abcd", "x"))
    agent = start()
    await agent.turn(put("earlier", "x"))
    (changed,) = only(FilesChanged, await agent.turn(sh("rm a")))
    assert "what commands changed" in changed.not_covered[0]
    assert not (await agent.undo()).complete and (ken.workspace / "earlier").exists()


async def test_kennings_own_data_is_left_out(ken, start):
    agent = start(ken.home.parent)
    (changed,) = only(FilesChanged, await agent.turn(sh("echo x > f")))
    assert (changed.paths, changed.not_covered) == (["f"], [])


async def test_nothing_is_written_through_a_link_that_the_user_put_there(ken, start):
    ken.write({"d/f": "1"})
    agent = start()
    await agent.turn(sh("rm d/f"))
    (ken.workspace / "d").rmdir()
    (ken.workspace / "d").symlink_to(ken.home)
    plan = await agent.undo()
    assert not plan.applied and not (ken.home / "f").exists()


async def test_an_interrupted_command_is_covered(ken, model, start):
    agent = start()
    model.script(sh("echo x > f; echo started; sleep 600"))
    async for event in agent.session.send("go"):
        if "started" in getattr(event, "text", ""):
            agent.session.interrupt()
    assert event.outcome == "interrupted"
    await agent.undo()
    assert not picture(ken.workspace)


async def test_a_job_is_covered_during_its_turn_and_only_suspected_after(ken, start):
    job = "for n in 1 2; do until [ -e ~/go$n ]; do sleep 0.02; done; echo x > f$n; done; sleep 600"

    def release(_):
        write(ken.home, {"go1": ""})
        while not (ken.workspace / "f1").exists() or not ken.read("f1"):
            os.sched_yield()
        return call("list_files")

    agent = start()
    await agent.turn(sh(job, background=True), release)
    ken.write_home({"go2": ""})
    ken.write({"mine": "saved while the server ran"})
    while not (ken.workspace / "f2").exists() or not ken.read("f2"):
        await asyncio.sleep(0.02)
    plan = await agent.undo()
    assert (paths(plan.files), paths(plan.unsure)) == (["f1"], ["f2", "mine"])

    await agent.redo()
    await agent.undo(include_unsure=True, keep=["mine"])
    assert list(picture(ken.workspace)) == ["mine"]


async def test_the_users_edit_beside_a_running_server_stays(ken, start):
    ken.write({"theirs": "1", "mine": "1"})
    server = "python -c 'import time; time.sleep(600)'"

    def edit_meanwhile(_):
        ken.write({"mine": "2"})
        return call("list_files")

    agent = start()
    await agent.turn(sh("echo 2 > theirs"), sh(server, background=True), edit_meanwhile)
    plan = await agent.undo()
    assert (paths(plan.files), paths(plan.unsure)) == (["theirs"], ["mine"])
    assert (ken.read("theirs"), ken.read("mine")) == (b"1", b"2")


async def test_installed_packages_are_listed_as_one_folder(ken, start):
    ken.write({"z.py": "1", "node_modules/old/a.js": "", "pyvenv.cfg": ""})
    install = "mkdir -p env/lib; touch env/pyvenv.cfg env/lib/a.py node_modules/old/b.js"
    agent = start()
    await agent.turn(sh(f"{install}; echo 2 > z.py"))
    diffs = ken.json("undo", "--dry-run")["diffs"]
    assert [diff["path"] for diff in diffs] == ["z.py", "env/", "node_modules/"]
    assert sorted(paths((await agent.undo()).files)) == ["env/", "node_modules/", "z.py"]
    assert not (ken.workspace / "env").exists() and not list(ken.workspace.rglob("b.js"))


async def test_the_preview_names_a_binary_file(ken, start):
    await start().turn(sh(r"printf 'a\0' > a.bin"))
    preview = ken("undo", "--dry-run").stdout
    assert preview.startswith("a.bin: Binary file") and 'A dry run of: Undo "' in preview


async def test_a_failed_write_leaves_every_file_as_it_was(ken, start, monkeypatch):
    ken.write({"a": "1", "b": "1"})
    agent = start()
    await agent.turn(sh("echo 2 | tee a b c"))
    after, replace = picture(ken.workspace), os.replace

    def failing(source, target):
        if os.fsdecode(target).endswith("/b"):
            raise OSError(28, "No space left on device")
        replace(source, target)

    with monkeypatch.context() as patched, pytest.raises(KenError, match="b: No space"):
        patched.setattr(os, "replace", failing)
        await agent.undo()
    assert picture(ken.workspace) == after
    await agent.undo()
    await agent.redo()
    assert picture(ken.workspace) == after


async def test_filling_a_cache_is_no_change_to_verify(start):
    driver = start()
    fill = "mkdir __pycache__ cache; touch __pycache__/a.pyc cache/CACHEDIR.TAG cache/entry"
    await driver.turn(sh(fill))
    assert not driver.session.turn.changed_files
    await driver.turn(sh("touch __pycache__/b.pyc a.py"))
    assert driver.session.turn.changed_files
