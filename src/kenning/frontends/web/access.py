"""Who may use the server: the token, the password, and the names that it answers to."""

import hmac
import os
import secrets
import socket
import sys
import time
from collections import deque
from collections.abc import Sequence
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from litestar.exceptions import NotAuthorizedException, TooManyRequestsException

from kenning.protocol.errors import UsageError

PASSWORDS_PER_CLIENT = 5
TOKENS_PER_CLIENT = 10
GUESSES_IN_ALL = 30
GUESS_SECONDS = 60


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


Address = tuple[str, int | None]


class Guesses:
    """The wrong ones of the last minute."""

    def __init__(self, per_client: int) -> None:
        self._per_client = per_client
        self._made: deque[tuple[float, str]] = deque()

    def add(self, client: str) -> None:
        self._made.append((time.monotonic(), client))

    def check(self, client: str) -> None:
        while self._made and self._made[0][0] < time.monotonic() - GUESS_SECONDS:
            self._made.popleft()
        own = sum(guesser == client for _, guesser in self._made)
        if own >= self._per_client or len(self._made) >= GUESSES_IN_ALL:
            raise TooManyRequestsException(
                "Too many wrong guesses. Wait a minute.",
                headers={"Retry-After": str(GUESS_SECONDS)},
            )


class Access:
    def __init__(
        self, host: str, password: str = "", names: Sequence[str] = (), token: str = ""
    ) -> None:
        self._is_local = is_loopback(host)
        if not password and (names or not self._is_local):
            raise UsageError(
                f"Other machines could reach {names[0] if names else host}, so it needs a password. "
                "Set KEN_WEB_PASSWORD, or pass --password."
            )
        self.token = token or secrets.token_urlsafe(32)
        self.cookie = hmac.new(self.token.encode(), b"cookie", "sha256").hexdigest()
        # Other ports are sent this one too, so it counts only from the user's own programs,
        # which can read Kenning's data anyway.
        self.own_cookie = hmac.new(self.token.encode(), b"own cookie", "sha256").hexdigest()
        self.has_password = bool(password)
        self._password = password
        machine = socket.gethostname()
        own = () if self._is_local else (host, machine, f"{machine}.local")
        self._names = {name.lower() for name in (*own, *names)}
        self._tickets: set[str] = set()
        self._logins = Guesses(PASSWORDS_PER_CLIENT)
        # Counted apart, so that a script with an old token does not lock the password out.
        self.wrong_tokens = Guesses(TOKENS_PER_CLIENT)

    def new_ticket(self) -> str:
        """Good for one login. It goes on a browser's command line, which other users can read."""
        self._tickets.add(ticket := secrets.token_urlsafe(32))
        return ticket

    def knows_host(self, header: str) -> bool:
        """Any other name may be an attacker's, pointed at this machine."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
            if "@" in header or is_loopback(name) or name in self._names:
                return "@" not in header
            ip_address(name)
        except ValueError:
            return False
        return not self._is_local

    def admits(self, authorization: str, cookie: str) -> bool:
        scheme, _, token = authorization.partition(" ")
        is_bearer = scheme.lower() == "bearer" and _same(token.strip(), self.token)
        return is_bearer or _same(cookie, self.cookie)

    def admits_own(self, cookie: str, client: Address | None, server: Address | None) -> bool:
        return bool(
            client and server and _same(cookie, self.own_cookie) and is_own_user(client, server)
        )

    def log_in(self, secret: str, client: str) -> None:
        """The token cannot be guessed, so guessers cannot lock its holder out."""
        if _same(secret, self.token) or secret in self._tickets:
            self._tickets.discard(secret)
            return
        self._logins.check(client)
        if not (self.has_password and _same(secret, self._password)):
            self._logins.add(client)
            raise NotAuthorizedException("That is not the token or the password.")


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))


def is_own_user(client: Address, server: Address) -> bool:
    try:
        ends = [_as_listed(client), _as_listed(server)]
        table = Path("/proc/net/tcp6" if ":" in client[0] else "/proc/net/tcp").read_text()
    except (OSError, ValueError):
        return False
    rows = (line.split() for line in table.splitlines())
    # A socket that its program has closed is listed as root's, with no inode.
    return any(row[1:3] == ends and row[7] == str(os.geteuid()) and row[9] != "0" for row in rows)


def _as_listed(address: Address) -> str:
    packed = ip_address(address[0]).packed
    words = (int.from_bytes(packed[at : at + 4], sys.byteorder) for at in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{address[1] or 0:04X}"
