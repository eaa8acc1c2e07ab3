from typing import Literal

from msgspec import Struct

from kenning.permissions.rules import Rule


class Verdict(Struct, frozen=True):
    outcome: Literal["allow", "ask", "deny"]
    reason: str = ""
    rules: list[Rule] = []  # the narrowest that would allow the call; empty if none would
    may_write: bool = False  # false only when the call is known to change no file
    sandboxed: bool = False  # of a command: it must run in the sandbox, unless the user approves it
    is_plain_edit: bool = False  # allowing all edits would allow it
