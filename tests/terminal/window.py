"""A program in a pseudo-terminal, and the screen that its user would see."""

import termios
import time

import pexpect
import pyte

ENTER, ESCAPE, TAB, SHIFT_TAB = "\r", "\x1b", "\t", "\x1b[Z"
UP, DOWN, LEFT, BACKSPACE = "\x1b[A", "\x1b[B", "\x1b[D", "\x7f"
PATIENCE_SECONDS = 60


def ctrl(letter):
    return chr(ord(letter) - ord("a") + 1)


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


class _Screen(pyte.Screen):
    """Keeps the lines that scroll off the top."""

    def __init__(self, columns, rows):
        self.scrollback = []
        super().__init__(columns, rows)

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.scrollback.append(self.buffer[0])
        super().index()

    def select_graphic_rendition(self, *codes):
        # pyte has no "dim", and nothing here blinks. No colour beyond the sixteen is in use.
        super().select_graphic_rendition(*(5 if code == 2 else code for code in codes))

    def rows(self):
        return [*self.scrollback, *(self.buffer[y] for y in range(self.lines))]


class Window:
    def __init__(self, argv, env, cwd, columns=80, rows=24):
        self.screen = _Screen(columns, rows)
        self.raw = b""
        self._stream = pyte.ByteStream(self.screen)
        env = {"TERM": "xterm-256color", **env}
        self.child = pexpect.spawn(
            argv[0],
            argv[1:],
            cwd=cwd,
            env={name: value for name, value in env.items() if value is not None},
            dimensions=(rows, columns),
        )
        self.child.delaybeforesend = None

    @property
    def lines(self):
        """Scrollback and screen."""
        return [
            "".join(row[x].data for x in range(max(row, default=0) + 1)).rstrip()
            for row in self.screen.rows()
        ]

    @property
    def text(self):
        return "\n".join(self.lines).rstrip()

    @property
    def cursor_line(self):
        return self.lines[len(self.screen.scrollback) + self.screen.cursor.y]

    @property
    def is_cooked(self):
        flags = termios.tcgetattr(self.child.child_fd)[3]
        return bool(flags & termios.ECHO and flags & termios.ICANON and flags & termios.ISIG)

    def cell(self, text):
        """The first character of that text, with its colours."""
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        return self.screen.rows()[y][line.index(text)]

    def press(self, *keys):
        for key in keys:
            self.child.send(key)

    def say(self, text, then=None):
        """Sends a message, and waits for `then` and for the end of the turn."""
        self.press(text + ENTER)
        if then:
            self.see(then)
            self.idle()

    def see(self, text):
        self.until(lambda: text in self.text)

    def idle(self):
        self.until(lambda: "esc to interrupt" not in self.text)

    def draft_is(self, text):
        self.until(lambda: self.cursor_line == f"❯ {text}".rstrip())

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (self._is_between_frames() and condition()):
            is_open = self.read()
            assert is_open or condition(), f"It ended:\n{self.text}"
            assert time.monotonic() < deadline, f"Waited in vain:\n{self.text}"

    def read(self):
        """False once the program has ended."""
        try:
            data = self.child.read_nonblocking(1_000_000, 0.02)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.raw += data
        self._stream.feed(data)
        return True

    def resize(self, columns):
        self.screen.resize(self.screen.lines, columns)
        self.child.setwinsize(self.screen.lines, columns)

    def ended(self):
        """Waits for the exit status."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.read():
            assert time.monotonic() < deadline, f"It did not end:\n{self.text}"
        assert "Traceback" not in self.text, self.text
        return self.child.wait()

    def close(self):
        self.child.close(force=True)

    def _is_between_frames(self):
        return self.raw.rfind(b"\x1b[?2026h") <= self.raw.rfind(b"\x1b[?2026l")
