"""Labels, completions, key reports, the clipboard, vi keys, and stopping."""

import os
import signal
import termios

import psutil
import pytest
from PIL import Image

from kenning.frontends.terminal.key_reports import NEW_LINE, classic
from tests.support.ken import KEN, wait_for
from tests.support.scripted import call, say
from tests.terminal.window import BACKSPACE, DOWN, ENTER, ESCAPE, LEFT, UP, Window, ctrl, pasted

LONG = "".join(f"row {n}\n" for n in range(50))
LABEL = "[paste #1: 50 lines]"
DELETE = "\x1b[3~"


def reports_are_on(window):
    """In both protocols, and with nothing piled up on kitty's stack."""
    pushed = window.raw.count(b"\x1b[>5u") - window.raw.count(b"\x1b[<u")
    assert pushed in (0, 1)
    return pushed and window.raw.rfind(b"\x1b[>4;2m") > window.raw.rfind(b"\x1b[>4;0m")


def test_no_edit_takes_a_part_of_a_label(ken, terminal):
    ken.model.script(say("Heard."))
    window = terminal()
    window.press("see ")
    for keys in (BACKSPACE, ctrl("w"), ESCAPE + BACKSPACE, LEFT + DELETE, LEFT + ctrl("k")):
        window.press(pasted(LONG))
        window.draft_is(f"see {LABEL}")
        window.press(keys)
        window.until(lambda: "paste" not in window.text)
        window.press(ctrl("u"), "see ")
    window.press(pasted(LONG), LEFT, ">")
    window.draft_is(f"see >{LABEL}")
    window.press(ctrl("e"), f" is {LABEL}")
    window.say("", then="Heard.")
    assert ken.model.requests[0].text.endswith(f"see >{LONG} is {LABEL}")


def test_enter_takes_the_highlighted_completion(ken, terminal):
    ken.write({"src/basket.py": "THE BASKET", "src/basket_test.py": "", "out/a.js": "BUILT"})
    ken.write({".gitignore": "out", "about/a.json": "", ".agents/commands/ship.md": "Ship"})
    ken.model.otherwise = lambda _: say(f"Heard {len(ken.model.requests)}.")
    window = terminal()
    window.press("fix @bask")
    window.see("› @src/basket.py")
    window.press(ENTER)
    window.draft_is("fix @src/basket.py")
    window.press("and @baskqq")
    window.draft_is("fix @src/basket.py and @baskqq")
    window.press(BACKSPACE * 2)
    window.see("› @src/basket.py")
    window.press(DOWN, ENTER)
    window.draft_is("fix @src/basket.py and @src/basket_test.py")
    window.say("and @out/a.js", then="Heard 1.")  # whole, so `about/a.json` does not replace it
    assert "THE BASKET" in ken.model.requests[0].text and "BUILT" in ken.model.requests[0].text
    window.say("/sta", then="Instructions")  # before the list has had time to show
    window.say("/shi")
    window.draft_is("/ship")
    window.press(ctrl("u"), "/effort hi", ENTER)
    window.draft_is("/effort high")
    window.press(ctrl("u"), "ask @bask")
    window.see("› @src/basket.py")
    window.press(ESCAPE)
    window.until(lambda: "› @" not in window.text)
    window.say("", then="Heard 2.")
    assert ken.model.requests[1].text.endswith("ask @bask")


def test_a_sentence_may_start_with_a_route(ken, terminal):
    ken.model.otherwise = lambda _: say(f"Heard {len(ken.model.requests)}.")
    window = terminal()
    window.say("/checkout answers 500", then="Heard 1.")
    window.say("/session expires too early", then="put a space first")
    window.say(" /session expires too early", then="Heard 2.")
    assert ken.model.requests[1].text.endswith("/session expires too early")


@pytest.mark.parametrize(
    "report, keys",
    [
        *((report, NEW_LINE) for report in ("13;2u", "27;2;13~", "13;130u", "13;5u", "106;5u")),
        *((report, ctrl("c")) for report in ("99;5u", "27;5;99~", "99;69u", "1089::99;5u")),
        ("27u", ESCAPE),
        ("27;129u", ESCAPE),
        ("91;5u", ESCAPE),
        ("9;2u", "\x1b[Z"),
        ("98;3u", ESCAPE + "b"),
        ("46:62;4u", ESCAPE + ">"),
        ("27;2;65~", "A"),
        ("27;2;63~", "?"),
        ("32;2u", " "),
        ("127;2u", BACKSPACE),
        ("57414u", ENTER),
        ("57400;129u", "1"),
        ("57419u", UP),
        ("1;129A", UP),
        ("1;133D", "\x1b[1;5D"),
        ("3;129~", DELETE),
        *((report, "") for report in ("99;9u", "99;5:3u", "57441;2u", "99999999999u", "49;5u")),
    ],
)
def test_a_reported_key_is_read_as_the_classic_one(report, keys):
    assert classic(f"\x1b[{report}") == keys


def test_key_reports_are_asked_for_and_ended_for_the_editor_and_the_shell(ken, terminal):
    ken.write_home({"edit.sh": "echo editing; read line"})
    ken.model.script(say("Half a reply and the rest", pause_after=2))
    window = terminal(env={"EDITOR": f"sh {ken.home}/edit.sh"})
    assert reports_are_on(window)
    window.press("a\x1b[13;")
    window.draft_is("a")
    window.press("2ub\x1b[27;2;13~\x1b[27;2;67~\x1b[57441;2u\x1b[103;5u")
    window.see("editing")
    assert not reports_are_on(window)
    window.press(ENTER)
    window.until(lambda: reports_are_on(window))
    window.press("\x1b[57414u")
    window.see("Half a reply")
    assert ken.model.requests[0].text.endswith("a\nb\nC")
    window.press("\x1b[27u")
    window.see("Interrupted.")
    window.press("\x1b[100;5u")
    assert window.ended() == 0 and not reports_are_on(window)


def test_ctrl_v_attaches_the_clipboards_image(ken, terminal):
    ken.write_home({"bin/xclip": f"#!/bin/sh\ncat {ken.home}/clip", "clip": "text", "tmp/x": ""})
    (ken.home / "bin/xclip").chmod(0o755)
    ken.model.script(say("Seen."))
    ken.write({".venv/bin/xclip": "#!/bin/sh\necho planted >&2; exit 1"})
    (ken.workspace / ".venv/bin/xclip").chmod(0o755)
    path = f"{ken.workspace}/.venv/bin:{ken.home}/bin:{ken.env['PATH']}"
    env = {"PATH": path, "DISPLAY": "stand-in"}
    window = terminal(env=env | {"TMPDIR": str(ken.home / "tmp")})
    window.press(ctrl("v"))
    window.see("holds no image")
    Image.new("RGB", (4, 4)).save(ken.home / "clip", "PNG")
    window.press("compare", ctrl("v"), ctrl("v"), BACKSPACE * 2, pasted(""), "please")
    window.draft_is("compare [image #1] [image #3] please")
    window.say("", then="Seen.")
    assert ken.model.requests[0].text.count("data:image/png") == 2
    window.press(ctrl("d"))
    assert window.ended() == 0 and not list(ken.home.glob("tmp/*/*.png"))


def test_dropped_files_are_attached_however_the_terminal_writes_them(ken, terminal):
    ken.write_home({f"my {n}.txt": f"TEXT {n}" for n in range(7)} | {"a folder/inner.txt": ""})
    ken.model.script(say("Seen."))
    window, home = terminal(), ken.home
    window.press(
        pasted(rf"{home}/my\ 0.txt {home}/my\ 1.txt "),
        pasted(f"'{home}/my 2.txt' '{home}/a folder'"),
        pasted(f"file://{home}/my%203.txt\r\nfile://localhost{home}/my%204.txt\r\n"),
        pasted(f"{home}/my 5.txt"),
        "not `",
        pasted(f"{home}/my 6.txt"),
        "`",
    )
    window.say("", then="Seen.")
    sent = ken.model.requests[0].text
    assert [n for n in range(7) if f"TEXT {n}" in sent] == [*range(6)] and "inner.txt" in sent
    window.press("/workspace ", pasted(f"{home}/a folder"))
    window.say("", then="· ~/a folder")


@pytest.mark.parametrize("escape", [ESCAPE, "\x1b[27u"])
def test_escape_twice_opens_rewind_but_an_interrupt_does_not_count(ken, terminal, escape):
    ken.model.script(say("Half a reply and the rest", pause_after=2))
    window = terminal()
    window.say("go")
    window.see("Half a reply")
    window.press(escape)
    window.see("Interrupted.")
    window.idle()
    window.press(escape)
    window.see("esc again")
    assert "Rewind to" not in window.text
    window.press(escape)
    window.see("Rewind to before which message?")
    window.press(escape)
    window.until(lambda: "Rewind to" not in window.text)
    window.idle()
    window.press(escape * 2)
    window.see("Rewind to before which message?")


def test_vim_gives_vi_keys_which_last_and_leave_questions_alone(ken, terminal):
    ken.model.script(call("command", command="touch made"), say("Done."))
    terminal().say("/vim", then="INSERT")
    window = terminal(ready="INSERT")
    window.press("one two three ", pasted(LONG), ESCAPE)
    window.see("NORMAL")
    window.press("x0wdwAfour", ESCAPE + "0~")
    window.draft_is("One three four")
    window.press(ENTER)
    window.see("  y  ")
    window.press("y")
    window.see("Done.")
    window.idle()
    assert ken.model.requests[0].text.endswith("One three four") and ken.read("made") == b""
    window.say("/vim", then="Vi keys are off")
    window.until(lambda: "INSERT" not in window.text)


@pytest.mark.parametrize("stop", [ctrl("z"), signal.SIGTSTP, signal.SIGSTOP])
def test_the_terminal_is_sound_after_a_stop_and_fg(ken, stop):
    ken.model.script(say("Heard."))
    window = Window(["bash", "--norc", "-i"], ken.env | {"PS1": "shell$ "}, ken.workspace)
    try:
        window.say(KEN, then="/help")
        [process] = psutil.Process(window.child.pid).children()
        window.press("before")
        window.draft_is("before")
        window.press(stop) if isinstance(stop, str) else os.kill(process.pid, stop)
        window.until(lambda: "Stopped" in window.text and window.cursor_line.startswith("shell$"))
        assert stop == signal.SIGSTOP or not reports_are_on(window)
        window.press("fg", ENTER)
        window.draft_is("before")
        wait_for(lambda: not termios.tcgetattr(window.child.child_fd)[3] & termios.ICANON)
        assert reports_are_on(window) and "shell$ fg" in window.text
        assert window.raw.rfind(b"\x1b[?2004h") > window.raw.rfind(b"\x1b[?2004l")
        window.say(" and after", then="Heard.")
        assert ken.model.requests[0].text.endswith("before and after")
    finally:
        window.close()
