"""Parses bash, and raises UnprovenError wherever its reading might differ from bash's own.

A parser made for editors recovers from errors and guesses. Here a wrong guess would hide a command.
"""

import re

from kenning.permissions.shell.lexer import Lexer
from kenning.permissions.shell.syntax import (
    Block,
    Branch,
    Chain,
    Computed,
    Function,
    Loop,
    Node,
    Redirect,
    Redirected,
    Simple,
    Subshells,
    Text,
    Word,
    bare,
)

_WORD_END = r"(?=[ \t\n;&|()<>]|\Z)"
_REDIRECT = r"[0-9]?(<<<|<<-|<<|<>|<&|>&|>>|>\||[<>](?!\())|(&>>|&>)"


def _keyword(*names: str) -> str:
    return f"(?:{'|'.join(map(re.escape, names))}){_WORD_END}"


_CLOSERS = r"\Z|\)|;;|;&|" + _keyword("}", "then", "elif", "else", "fi", "do", "done", "esac")
_OPENERS = _keyword("{", "if", "for", "while", "until", "case", "[[") + r"|\("


def parse(text: str) -> Node:
    return _whole(Lexer(text, _whole), r"\Z")


def _whole(lexer: Lexer, closing: str) -> Node:
    body = _block(lexer, closing)
    lexer.finish()
    return body


def _block(lexer: Lexer, closing: str = "") -> Node:
    lexer.descend()
    nodes: list[Node] = []
    lexer.skip_lines()
    while not lexer.peek(_CLOSERS):
        chain = _chain(lexer)
        nodes.append(Subshells([chain]) if lexer.peek("&") else chain)
        if not (lexer.take(r"&|;(?![;&])") or lexer.peek(r"\n")):
            break
        lexer.skip_lines()
    lexer.expect(closing)
    lexer.depth -= 1
    return Block(nodes)


def _chain(lexer: Lexer) -> Chain:
    links = [("&&", _pipeline(lexer))]
    while operator := lexer.take(r"&&|\|\|"):
        lexer.skip_lines()
        links.append((operator[0], _pipeline(lexer)))
    return Chain(links)


def _pipeline(lexer: Lexer) -> Node:
    is_negated = False
    while prefix := lexer.take(_keyword("!", "time -p", "time")):
        is_negated |= prefix[0] == "!"
        lexer.skip_blanks()
    stages = [_command(lexer)]
    while lexer.take(r"\|&|\|(?!\|)"):
        lexer.skip_lines()
        stages.append(_command(lexer))
    if len(stages) > 1:
        return Subshells(stages)
    return Branch(stages[0]) if is_negated else stages[0]


def _command(lexer: Lexer) -> Node:
    if lexer.take(r"function[ \t]+[\w:.-]+(?:[ \t]*\(\))?|[\w:.-]+[ \t]*\([ \t]*\)"):
        lexer.skip_lines()
        lexer.descend()
        function = Function(_command(lexer))
        lexer.depth -= 1
        return function
    if lexer.peek(f"{_CLOSERS}|{_keyword('coproc', 'select')}"):
        raise lexer.unexpected()
    if opener := lexer.take(_OPENERS):
        body, redirects = _compound(lexer, opener[0]), []
        while redirect := _redirect(lexer):
            redirects.append(redirect)
        return Redirected(body, redirects) if redirects else body
    return _simple(lexer)


def _simple(lexer: Lexer) -> Simple:
    words: list[Word] = []
    redirects: list[Redirect] = []
    while True:
        if redirect := _redirect(lexer):
            redirects.append(redirect)
        elif word := lexer.word():
            if re.fullmatch(r"\w+\+?=", bare(word)) and lexer.take(r"\("):
                word.append(Computed(_words_until(lexer, r"\)"), is_inert=False))
            elif lexer.peek("[<>]") and (lexer.text[lexer.at - 1] == "}" or bare(word).isdigit()):
                raise lexer.unexpected()  # {NAME}>file assigns to NAME, and 9999>file may fail
            words.append(word)
        elif words or redirects:
            return Simple(words, redirects)
        else:
            raise lexer.unexpected()


def _redirect(lexer: Lexer) -> Redirect | None:
    lexer.skip_blanks()
    if not (match := lexer.take(_REDIRECT)):
        return None
    redirect = Redirect(match[1] or match[2], [])
    lexer.skip_blanks()
    if redirect.operator in ("<<", "<<-"):
        lexer.await_here_document(redirect)
    elif redirect.operator in ("<&", ">&") and lexer.take("-"):
        redirect.target = [Text("-")]  # bash ends the word here, whatever follows
    elif target := lexer.word():
        redirect.target = target
    else:
        raise lexer.unexpected()
    return redirect


def _compound(lexer: Lexer, opener: str) -> Node:
    match opener:
        case "(" if lexer.take(r"\("):
            return Simple([[Text("(("), lexer.arithmetic()]])
        case "(":
            return Subshells([_block(lexer, r"\)")])
        case "{":
            return _block(lexer, _keyword("}"))
        case "[[":
            return _test(lexer)
        case "if":
            return _if(lexer)
        case "for":
            return _for(lexer)
        case "case":
            return _case(lexer)
    condition = _block(lexer, _keyword("do"))
    return Loop(Block([condition, Branch(_block(lexer, _keyword("done")))]))


def _if(lexer: Lexer) -> Node:
    parts = [Branch(_block(lexer))]
    while lexer.take(_keyword("then", "elif", "else")):
        parts.append(Branch(_block(lexer)))
    lexer.expect(_keyword("fi"))
    return Block([*parts])


def _for(lexer: Lexer) -> Node:
    values: list[Word] = []
    if lexer.take(r"[ \t]*\(\("):
        variable, values = "_", [[lexer.arithmetic()]]
    else:
        variable = lexer.expect(rf"[ \t]+([A-Za-z_]\w*)[ \t]+in{_WORD_END}")[1]
        lexer.skip_blanks()
        while word := lexer.word():
            values.append(word)
            lexer.skip_blanks()
    lexer.take(r"[ \t]*;")
    lexer.skip_lines()
    lexer.expect(_keyword("do"))
    return Loop(_block(lexer, _keyword("done")), variable, values)


def _case(lexer: Lexer) -> Node:
    lexer.skip_blanks()
    subject = lexer.word()
    lexer.skip_lines()
    lexer.expect(_keyword("in"))
    lexer.skip_lines()
    arms: list[Node] = []
    while not lexer.take(_keyword("esac")):
        lexer.take(r"\(")
        subject += _words_until(lexer, r"\)", between=r"\|")
        arms.append(Branch(_block(lexer)))
        lexer.take(";;&|;;|;&")
        lexer.skip_lines()
    return Block([Simple([[Text(":")], [Computed(subject, is_inert=True)]]), *arms])


def _test(lexer: Lexer) -> Node:
    """The plain forms mean what they mean to `test`. Others can evaluate text as arithmetic."""
    if lexer.peek(r"""(?: !)? -[defsrwxLnz] ["']?[\w./${}-]+["']? \]\]"""):
        words: list[Word] = [[Text("test")]]
        while lexer.take(" ") and not lexer.take(r"\]\]"):
            words.append(lexer.word())
        return Simple(words)
    inside = _words_until(lexer, _keyword("]]"), between=r"[&|()<>]")
    return Simple([[Text("[[")], [Computed(inside, is_inert=False)]])


def _words_until(lexer: Lexer, closing: str, between: str = r"\n") -> Word:
    """All their pieces, for the substitutions among them."""
    pieces: Word = []
    lexer.skip_lines()
    while not lexer.take(closing):
        if word := lexer.word():
            pieces += word
        else:
            lexer.expect(between)
        lexer.skip_lines()
    return pieces
