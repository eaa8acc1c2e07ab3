"""Reads words as bash does: quotes, escapes, expansions and here-documents."""

import re
from collections.abc import Callable

from kenning.permissions.shell.syntax import (
    Computed,
    Node,
    Piece,
    Redirect,
    Substitution,
    Text,
    UnprovenError,
    Variable,
    Word,
)

MAX_DEPTH = 32
_BLANKS = r"(?:[ \t]|\\\n)*(?:#[^\n]*)?"
_METACHARACTERS = " \t\n;&|()<>"
_INERT_EXPANSION = r"\{#?\w+(?:\[[@*0-9]\])?(?:(?::?[-+]|##?|%%?|//?)[\w./*?,: -]*)?\}"
_ESCAPES = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


class Lexer:
    def __init__(
        self, text: str, parse: Callable[["Lexer", str], Node], depth: int = 0, at: int = 0
    ) -> None:
        """`parse` reads the commands of a substitution, up to the closing text it is given."""
        self.text, self.at, self.depth = text, at, depth
        self._parse = parse
        self._waiting: list[tuple[Redirect, str, bool]] = []

    def peek(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern, re.DOTALL | re.ASCII).match(self.text, self.at)

    def take(self, pattern: str) -> re.Match[str] | None:
        if match := self.peek(pattern):
            self.at = match.end()
        return match

    def expect(self, pattern: str) -> re.Match[str]:
        if match := self.take(pattern):
            return match
        raise self.unexpected()

    def unexpected(self) -> UnprovenError:
        where = repr(self.text[self.at : self.at + 20]) if self.at < len(self.text) else "its end"
        return UnprovenError(f"cannot be parsed at {where}")

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise UnprovenError(f"nests more than {MAX_DEPTH} deep")

    def skip_blanks(self) -> None:
        if self.peek(r"\\\n\S") and not self.text[self.at - 1].isspace():
            raise self.unexpected()  # bash would join what stands on both sides into one operator
        self.take(_BLANKS)

    def skip_lines(self) -> None:
        self.skip_blanks()
        while self.take(r"\n"):
            waiting, self._waiting = self._waiting, []
            for redirect, delimiter, is_quoted in waiting:
                redirect.target = self._here_document(redirect, delimiter, is_quoted)
            self.skip_blanks()

    def word(self) -> Word:
        """Empty if no word starts here."""
        word = self._pieces(_METACHARACTERS, quoted=False)
        while self.take(r"[<>]\((?!\s*[)#])"):  # with no command, bash passes no file
            word.append(Substitution(self._nested_commands(), quoted=True, is_file=True))
            word += self._pieces(_METACHARACTERS, quoted=False)
        if Text("$") in word and any(isinstance(piece, Variable) for piece in word):
            raise self.unexpected()  # a stray $ changes how bash splits the variable
        return word

    def await_here_document(self, redirect: Redirect) -> None:
        """Its body starts on the next line."""
        written = self.expect(r"""(?:'[\w .-]*'|"[\w .-]*"|\\?[\w.-])+(?=[ \t\n;&|<>)])""")[0]
        delimiter = re.sub(r"""['"\\]""", "", written)
        self._waiting.append((redirect, delimiter, delimiter != written))

    def arithmetic(self) -> Computed:
        """After the opening parentheses."""
        if self.take(r"[0-9 +*/%-]*\)\)"):
            return Computed([], is_inert=True)
        inside, open_count = [], 2
        while open_count:
            inside += self._pieces("()", quoted=True)
            if open_count == 2 and self.peek(r"\)[^)]"):
                raise self.unexpected()  # two subshells after all
            open_count += 1 if self.expect(r"[()]")[0] == "(" else -1
        return Computed(inside, is_inert=False)

    def finish(self) -> None:
        if self._waiting:
            raise UnprovenError("has a here-document without a body")

    def _pieces(self, stops: str, *, quoted: bool) -> Word:
        self.descend()
        plain = f"[^{re.escape(stops)}\\\\$`" + ("]+" if quoted else "'\"]+")
        word: Word = []
        while self.at < len(self.text) and self.text[self.at] not in stops:
            if match := self.take(plain):
                word.append(Text(match[0], quoted))
            elif self.peek(r"\\\n"):
                if not (self.peek(r"\\\n[ \t]") or self.text[self.at - 1].isspace()):
                    raise self.unexpected()  # it could split `$(` or a name
                self.at += 2
            elif match := self.take(rf"\\([$`\\{re.escape(stops)}])" if quoted else r"\\(.)"):
                word.append(Text(match[1], True))
            elif self.take("`"):
                word.append(self._backquoted(stops, quoted))
            elif self.take(r"\$"):
                word += self._after_dollar(quoted)
            elif self.take('"'):
                word += [Text("", True), *self._pieces('"', quoted=True)]
                self.expect('"')
            elif quoted and self.take(r"\\"):
                word.append(Text("\\", True))
            else:
                word.append(Text(self.expect(r"'([^']*)'")[1], True))
        self.depth -= 1
        return word

    def _after_dollar(self, quoted: bool) -> list[Piece]:
        if self.take(r"\(\("):
            return [self.arithmetic()]
        if self.take(r"\("):
            return [Substitution(self._nested_commands(), quoted)]
        if match := self.take(r"([A-Za-z_]\w*|[0-9?$!#@*-])|\{(\w+)\}"):
            if match[1] and not quoted and self.peek(r"[{,}]"):
                raise self.unexpected()  # braces expand first, and could lengthen the name
            return [Variable(match[1] or match[2], quoted)]
        if self.take(_INERT_EXPANSION):
            return [Computed([], is_inert=True)]
        if match := self.take(r"[{\[]"):
            closing = "}" if match[0] == "{" else "]"
            inside = self._pieces(closing, quoted=False)
            self.expect(re.escape(closing))
            return [Computed(inside, is_inert=False)]
        if not quoted and (match := self.take(r"'((?:\\.|[^'\\])*)'")):
            return [Text(re.sub(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", _unescape, match[1]), True)]
        if not quoted and self.peek(r"[,}]"):
            raise self.unexpected()  # braces could join it to a name
        return [] if not quoted and self.peek('"') else [Text("$", quoted)]

    def _nested_commands(self) -> Node:
        inner = Lexer(self.text, self._parse, self.depth, self.at)
        body = self._parse(inner, r"\)")
        self.at = inner.at
        return body

    def _backquoted(self, stops: str, quoted: bool) -> Substitution:
        written = self.expect(r"((?:\\.|[^`\\])*)`")[1]
        text = re.sub(r'\\([$`\\"])' if stops == '"' else r"\\([$`\\])", r"\1", written)
        if "\\\n" in written:
            raise self.unexpected()
        return Substitution(self._parse(Lexer(text, self._parse, self.depth), r"\Z"), quoted)

    def _here_document(self, redirect: Redirect, delimiter: str, is_quoted: bool) -> Word:
        lines: list[str] = []
        while True:
            line = self.expect(
                r"(?=.)([^\n]*)\n?" if is_quoted else r"((?:\\.|[^\\\n])*)(?:\n|\Z)"
            )[1]
            if not is_quoted:
                line = re.sub(r"(?s)\\.", lambda pair: pair[0].removesuffix("\\\n"), line)
            if redirect.operator == "<<-":
                line = line.lstrip("\t")
            if line == delimiter:
                break
            # Inside $(...), bash also ends the body at a line like `EOF)`.
            if self.at == len(self.text) or (line.startswith(delimiter) and ")" in line):
                raise UnprovenError(f"has a here-document that no line {delimiter} ends")
            lines.append(line + "\n")
        if is_quoted:
            return [Text("".join(lines), True)]
        return Lexer("".join(lines), self._parse, self.depth)._pieces("", quoted=True)


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if code in _ESCAPES:
        return _ESCAPES[code]
    if code[0] in "01234567" or len(code) > 1:
        number = int(code[1:], 16) if code[0] == "x" else int(code, 8)
        if 1 < number < 127:
            return chr(number)
    if code[0] in "01234567xuUc":
        raise UnprovenError(f"uses the escape {match[0]}")
    return match[0]
