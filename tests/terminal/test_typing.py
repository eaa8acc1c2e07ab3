import pytest
from PIL import Image

from tests.support.ken import wait_for
from tests.support.scripted import call, say
from tests.terminal.window import (
    BACKSPACE,
    DOWN,
    ENTER,
    ESCAPE,
    LEFT,
    SHIFT_TAB,
    TAB,
    UP,
    ctrl,
    pasted,
)


def test_keys_typed_before_the_program_is_ready_are_kept(ken, terminal):
    ken.model.script(say("Heard."))
    window = terminal(ready=None)
    window.say("early words", then="Heard.")
    assert "early words" in ken.model.requests[0].text


def test_a_paste_is_one_insertion_and_no_submit(ken, terminal):
    ken.model.script(say("Heard."))
    window = terminal()
    window.press(pasted("one\r\ntwo\rthree\r"), "four")
    window.see("❯ one\n  two\n  three\n  four")
    assert not ken.model.requests
    long = "".join(f"row {n}\n" for n in range(500))
    window.press(" ", pasted(long))
    window.see("four [paste #1: 500 lines]")
    window.say("", then="Heard.")
    assert f"one\ntwo\nthree\nfour {long.rstrip()}" in ken.model.requests[0].text


def test_characters_split_across_reads_keep_their_text_and_cursor(ken, terminal):
    ken.model.script(say("Heard."))
    window = terminal()
    encoded = "中文".encode()
    window.press(b"a" + encoded[:2])
    window.draft_is("a")
    window.press(encoded[2:4])
    window.draft_is("a中")
    window.press(encoded[4:])
    window.draft_is("a中文")
    assert window.screen.cursor.x == 7
    window.press(LEFT)
    window.until(lambda: window.screen.cursor.x == 5)
    window.press(BACKSPACE)
    window.say("", then="Heard.")
    assert "a文" in ken.model.requests[0].text


def test_every_way_to_a_new_line_and_the_editor(ken, terminal):
    ken.write_home({"edit.sh": 'echo " edited" >> "$1"'})
    ken.model.script(say("Heard."))
    window = terminal(env={"EDITOR": f"sh {ken.home}/edit.sh"})
    window.press("a")
    window.draft_is("a")
    window.press(ctrl("j"))
    window.until(lambda: window.cursor_line == "")
    window.press("b\\", ENTER, "c", ESCAPE + ENTER, "d", "\x1b[13;2u", "e", ctrl("g"))
    window.see("e edited")
    window.say("", then="Heard.")
    assert "a\nb\nc\nd\ne edited" in ken.model.requests[0].text


def test_commands_and_paths_complete(ken, terminal):
    ken.write({"src/deep/parser.py": "the parser's text\n", ".agents/commands/ship.md": "Ship it."})
    ken.model.script(say("Heard."))
    window = terminal()
    window.press("/shi")
    window.see("/ship")
    window.press(TAB)
    window.draft_is("/ship")
    window.press(ctrl("c"), "read @sdprs")
    window.see("@src/deep/parser.py")
    window.press(DOWN, ENTER, "please")
    window.draft_is("read @src/deep/parser.py please")
    window.say("", then="Heard.")
    assert "the parser's text" in ken.model.requests[0].text
    window.say("/sttus", then="Did you mean /status?")


def test_history_is_searched_and_goes_with_its_conversation(ken, terminal):
    ken.model.otherwise = say("Heard.")
    ken("the kept words")
    ken("the doomed words")
    ken("the last words")
    window = terminal()
    window.press(UP)
    window.draft_is("the last words")
    window.press(ctrl("c"))
    window.draft_is("")
    window.press(ctrl("r"), "DOOM", ENTER)
    window.draft_is("the doomed words")
    window.press(ctrl("c"), ctrl("d"))
    assert window.ended() == 0
    doomed = next(s["id"] for s in ken.json("session", "list") if "doomed" in s["title"])
    ken("session", "delete", doomed, "--yes")
    assert not [p for p in ken.home.rglob("*") if p.is_file() and b"doomed" in p.read_bytes()]
    window = terminal()
    window.press(UP, UP)
    window.draft_is("the kept words")
    last = ken.json("session", "list")[0]["id"]
    window.press(ctrl("e"), ctrl("u"))
    window.say(f"/memory delete {last}")
    window.see("  y  ")
    window.press("y")
    window.see("Erased")
    window.idle()
    window.press(UP, UP)
    window.draft_is("the kept words")


def test_a_shell_command_is_shared_but_is_not_the_users_words(ken, terminal):
    ken.model.script(say("Heard."), say("Again."))
    window = terminal("--mode", "plan")
    window.say(
        "!touch made; echo $((6*7)) ${KEN_API_KEY:-no key} ${KEN_SESSION:-no mark} #.png",
        then="exit 0",
    )
    assert (ken.workspace / "made").exists() and not ken.model.requests
    window.say("!echo $((7*7)); sleep 600")
    window.see("│ 49")
    window.press(ESCAPE)
    window.see("interrupted")
    window.idle()
    window.say("/mode ask", then="Mode: ask")
    window.say("what now?", then="Heard.")
    assert "42 no key no mark\n[exit 0]" in ken.model.requests[0].text
    assert "49\n[interrupted]" in ken.model.requests[0].text
    assert ken.json("session", "list")[0]["title"] == "what now?"
    window.say("and?", then="Again.")
    assert ken.model.requests[1].text.count("42 no key") == 1


@pytest.mark.parametrize("key", [ESCAPE, ctrl("c")])
def test_an_interrupt_keeps_the_session_and_what_was_typed(ken, terminal, key):
    ken.model.script(say("Half a reply and the rest", pause_after=2), say("Still here."))
    window = terminal()
    window.say("go")
    window.see("Half a reply")
    window.say("not yet heard")
    window.see("next: not yet heard")
    window.press(key)
    window.see("Interrupted.")
    window.idle()
    window.draft_is("not yet heard")
    window.say("", then="Still here.")
    assert "Half a reply" in ken.model.requests[1].text and "the rest" not in window.text


def test_typing_during_a_turn_steers_it_and_a_command_waits(ken, terminal):
    ken.model.script(
        call("command", command="until [ -e go ]; do sleep .05; done"), say("Steered.")
    )
    window = terminal("--mode", "unrestricted")
    window.say("go")
    window.see("Running command")
    window.say("use tabs")
    window.say("/effort high")
    window.see("next: /effort high")
    ken.write({"go": ""})
    window.see("Effort: high")
    assert "use tabs" in wait_for(lambda: ken.model.requests[1:])[0].text
    assert len(ken.model.requests) == 2 and "❯ use tabs" in window.lines


def test_shift_tab_cycles_the_modes_but_never_into_unrestricted(terminal):
    window = terminal("--mode", "unrestricted")
    for mode in ("plan", "ask", "smart", "auto", "plan"):
        window.press(SHIFT_TAB)
        window.see(f"\n{mode} · ")


def test_an_image_dropped_on_the_window_is_attached(ken, terminal):
    Image.new("RGB", (4, 4)).save(ken.home / "a shot.png")
    ken.model.script(say("Seen."))
    window = terminal()
    window.press("look", pasted(f"'{ken.home}/a shot.png' "))
    window.say("", then="Seen.")
    assert "data:image/png" in ken.model.requests[0].text


def test_a_hidden_paste_is_never_run_as_a_command(ken, terminal):
    ken.model.script(say("Heard."))
    window = terminal()
    window.press(pasted("!touch made\n" * 50))
    window.say("", then="Heard.")
    assert "30 more lines" in window.text and not (ken.workspace / "made").exists()


def test_a_paste_that_the_terminal_does_not_mark_is_not_sent_either(ken, terminal):
    window = terminal()
    window.press("one\rtwo\rthree\r")
    window.see("❯ one\n  two\n  three\n")
    assert window.text.count("❯") == 1 and not ken.model.requests
