import pytest

from tests.support.scripted import Reply, call, say
from tests.terminal.window import DOWN, ENTER, ESCAPE, SHIFT_TAB, ctrl

MENU = "  y  "


def touch(name):
    return call("command", command=f"touch {name}")


@pytest.mark.parametrize(
    "key, runs, asks_again",
    [("y", True, True), ("n", False, True), ("a", True, False), ("v", False, False)],
)
def test_an_approval_takes_one_key(ken, terminal, key, runs, asks_again):
    ken.model.script(touch("made"), say("First."), touch("made"), say("Second."))
    window = terminal()
    window.say("go")
    window.see(MENU)
    assert "│ $ touch made" in window.lines and b"\a" in window.raw
    window.press(key)
    window.see("First.")
    window.idle()
    assert (ken.workspace / "made").exists() == runs
    (ken.workspace / "made").unlink(missing_ok=True)
    window.say("again")
    window.see(MENU if asks_again else "Second.")
    assert (ken.workspace / "made").exists() == (key == "a")


def test_e_allows_every_edit(ken, terminal):
    writes = [call("write_files", files=[{"path": name, "content": "new\n"}]) for name in "ab"]
    ken.model.script(*writes, say("Done."))
    window = terminal()
    window.say("go")
    window.see(MENU)
    assert "│ 1 + new" in window.lines
    window.press("e")
    window.see("Done.")
    assert ken.read("a") == ken.read("b") == b"new\n"
    assert window.text.count("+ new") == 2


def test_typing_does_not_answer_and_the_draft_survives_a_no_with_a_reason(ken, terminal):
    ken.model.script(Reply(calls=touch("made").calls, pause_after=1), say("Understood."))
    window = terminal()
    window.say("go")
    window.press("yes a")
    window.draft_is("yes a")
    ken.model.resume.set()
    window.see(MENU)
    window.press("ll y")
    window.draft_is("yes all y")
    window.see(MENU)
    window.press("r")
    window.see("reason ❯")
    window.say("use the other file", then="Understood.")
    window.draft_is("yes all y")
    assert "use the other file" in ken.model.requests[1].results[0]
    assert not (ken.workspace / "made").exists()


def test_enter_approves_nothing_and_escape_interrupts(ken, terminal):
    ken.model.script(touch("made"))
    window = terminal()
    window.say("go")
    window.see(MENU)
    window.press(ENTER, ESCAPE)
    window.see("Interrupted.")
    assert MENU not in window.text and not (ken.workspace / "made").exists()


def test_an_approval_shows_everything_with_nothing_hidden(ken, terminal):
    command = "touch first\r\n" + "true\n" * 60 + "echo \x1b[8m\u2060[red]last"
    content = "".join(f"row{n}\n" for n in range(90)) + "\x1b[2K\rend\n"
    ken.model.script(
        call("command", command=command),
        call("write_files", files=[{"path": "f", "content": content}]),
    )
    window = terminal(columns=40)
    window.say("go")
    window.see(MENU)
    assert r"│ $ touch first\r" in window.lines and window.lines.count("│ true") == 60
    assert r"│ echo \x1b[8m\u2060[red]last" in window.lines and "scroll" in window.text
    window.press("n")
    window.see("Write f?")
    assert all(f"+ row{n}\n" in window.text for n in range(90)) and r"\x1b[2K" in window.text


def test_a_plan_is_declined_with_a_reason_and_then_accepted(ken, terminal):
    ready = call("plan", steps=["build"], ready=True)
    ken.model.script(ready, say("Plan one."), ready, say("Plan two."), say("Built."))
    window = terminal()
    window.press(SHIFT_TAB, SHIFT_TAB)
    window.say("go")
    window.see(MENU)
    window.press("r")
    window.see("reason ❯")
    window.say("smaller")
    window.see("Plan two.")
    window.see(MENU)
    window.press("a")
    window.see("Built.")
    assert "smaller" in ken.model.requests[2].text and "\nauto · " in window.text


def test_trust_is_asked_before_the_first_turn(ken, terminal):
    ken.write({".agents/config.json": {"permissions": {"allow": ["command(touch *)"]}}})
    ken.model.script(touch("made"), say("Done."))
    window = terminal()
    window.say("go")
    window.see("Trust it")
    assert "command(touch *)" in window.text and not ken.model.requests
    window.press(DOWN, ENTER)
    window.see("Done.")
    assert (ken.workspace / "made").exists()


def test_what_is_learned_can_be_dropped_in_the_middle_of_a_turn(ken, terminal):
    ken.model.script(
        call("knowledge", action="add", text="Use pnpm", quote="always use pnpm"),
        call("knowledge", action="add", text="Indent with tabs", quote="indent with tabs"),
        say("Noted, both of them.", pause_after=2),
    )
    window = terminal()
    window.say("Always use pnpm. Indent with tabs")
    window.see("Noted")
    assert "◆ Learned: Always use pnpm." in window.lines
    window.press(ctrl("f"))
    window.see("Forget which?")
    window.say("pnpm")
    window.see("Forgot")
    assert [item["text"] for item in ken.json("memory", "list")] == ["Indent with tabs"]
    ken.model.resume.set()
    window.idle()
    window.say("/clear")
    window.until(lambda: "Noted" not in "".join(window.screen.display))
    ken.model.script(say("With tabs."))
    window.say("how do I indent?", then="With tabs.")
    assert "◇ Recalled 1 item\n  Indent with tabs" in window.text


@pytest.mark.parametrize("plain", [False, True])
def test_an_approval_is_in_plain_words_and_names_every_file(ken, terminal, plain):
    few, many = ["a.py", "b.py"], [f"package/module_{n}.py" for n in range(9)]
    ken.write(dict.fromkeys(few, "old\n"))
    ken.model.script(
        call(
            "edit_files", files=[{"path": n, "old_string": "old", "new_string": "new"} for n in few]
        ),
        call("write_files", files=[{"path": name, "content": "new\n" * 9} for name in many]),
        call("delete_files", paths=few),
        touch("made"),
        say("Left alone."),
    )
    window = terminal(env={"TERM": "dumb" if plain else "xterm"}, rows=30)
    window.say("go")
    titles = ["Edit a.py, b.py?", "Write the 9 files named above?", "Delete a.py, b.py?"]
    for asked in [*titles, "Run this command?"]:
        window.see(asked)
        if "9 files" in asked:
            assert all(name in "".join(window.screen.display) for name in many)
        window.until(lambda: not plain or window.cursor_line == ">")
        window.press("n", ENTER)
    window.see("Left alone.")
    assert "_files" not in window.text and "Allow" not in window.text


def test_a_sentence_that_starts_with_an_answers_key_is_no_answer(ken, terminal):
    ken.model.script(touch("made"), say("Understood."))
    window = terminal()
    window.say("go")
    window.see(MENU)
    window.press("always True")
    window.draft_is("always True")
    window.see(MENU)
    assert not (ken.workspace / "made").exists()


@pytest.mark.parametrize("way", ["a choice", "other words", "no choices"])
def test_the_models_question_takes_a_key_or_words(ken, terminal, way):
    choices = [] if way == "no choices" else ["yes", "Postgres"]
    ken.model.script(call("ask", question="Which database?", choices=choices), say("Done."))
    window = terminal()
    window.say("go")
    window.see("  2  Postgres" if choices else "? Which database?")
    if way == "other words":
        window.press("r")
        window.see("answer")
        window.until(lambda: "  2  Postgres" not in window.text)
    window.press("2") if way == "a choice" else window.say("Postgres")
    window.see("Done.")
    assert ken.model.requests[-1].results == ["The user answered: Postgres"]


def test_the_status_line_counts_jobs_and_their_end_is_shown(ken, terminal):
    job = call("command", command="until [ -e go ]; do sleep 0.02; done", background=True)
    ken.model.script(job, say("Started."))
    window = terminal("--mode", "unrestricted")
    window.say("go")
    window.see("· 1 job")
    window.idle()
    ken.write({"go": ""})
    window.see("Job 1 has finished")
    window.until(lambda: "· 1 job" not in window.text)


def test_backspace_takes_back_a_key_that_has_not_answered_yet(ken, terminal):
    ken.model.script(touch("made"), say("Understood."))
    window = terminal()
    window.say("go")
    window.see(MENU)
    window.press("y\x7f", "n")
    window.see("Understood.")
    assert not (ken.workspace / "made").exists()
