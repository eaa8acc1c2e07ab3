"""Signs in to a ChatGPT plan, and out again."""

import asyncio
import re
from typing import TYPE_CHECKING

from msgspec import Struct

from kenning.agent.project_state import ProjectState
from kenning.app.browser import open_in_browser
from kenning.config.login import read_login
from kenning.models.choices import save_choice
from kenning.models.endpoints import Resolver, plan_login
from kenning.models.providers import PLAN, PLAN_USAGE_URL
from kenning.protocol.errors import UsageError

if TYPE_CHECKING:
    from kenning.models.chatgpt.sign_in import SignIn

LABEL = "Continue with ChatGPT"  # OpenAI asks for these words
MODEL = PLAN.name
_ISSUER = "https://auth.openai.com"


class LoginStatus(Struct, frozen=True):
    """No token is in it."""

    is_signed_in: bool = False
    uses_plan: bool = False  # the user can sign in and still decline that
    email: str = ""
    models: list[str] = []
    usage_url: str = PLAN_USAGE_URL

    def __str__(self) -> str:
        if not self.is_signed_in:
            return "Not signed in to ChatGPT."
        who = f"Signed in to ChatGPT as {self.email}" if self.email else "Signed in to ChatGPT"
        if not self.uses_plan:
            return f"{who}, but Kenning was not allowed to use the plan."
        return f"{who}. Requests to its models count against your plan: {self.usage_url}"


class PlanLogin:
    """One attempt at a time: `start` it, have its URL opened, and `wait`."""

    def __init__(self, project: ProjectState) -> None:
        self._project = project
        self._attempt: SignIn | None = None

    def status(self) -> LoginStatus:
        if not ((login := read_login()) and login.tokens):
            return LoginStatus()
        models = [f"{MODEL}/{name}" for name in login.models]
        return LoginStatus(True, login.uses_plan, login.email, models)

    async def start(self, *, is_new_account: bool = False) -> str:
        """Returns the URL to open. An earlier attempt is cancelled."""
        from kenning.models.chatgpt.sign_in import SignIn

        self._project.caller.require_user("sign in")
        urls = self._url("CHATGPT_AUTH_URL", _ISSUER), self._url("CHATGPT_BASE_URL", PLAN.base_url)
        attempt = SignIn(*urls, is_new_account=is_new_account)
        await attempt.start()
        self.cancel()
        self._attempt = attempt
        return attempt.url

    async def start_in_browser(self, *, is_new_account: bool = False) -> str:
        """Also opens the URL on this machine, and returns what to tell the user."""
        url = await self.start(is_new_account=is_new_account)
        open_in_browser(url)
        return f"{LABEL} in your browser. If none opens, go to:\n{url}"

    def accept(self, address: str) -> bool:
        """For a browser on another machine: takes the address that it could not reach."""
        return self._attempt is not None and self._attempt.accept(address)

    async def wait(self) -> str:
        """Says what was done. The plan becomes the default model, unless one is set."""
        if self._attempt is None:
            raise UsageError("No sign-in is under way. Start one.")
        attempt = self._attempt
        try:
            await attempt.wait()
        finally:
            if self._attempt is attempt:
                self._attempt = None
        plan_login()
        with self._project.editing_settings():
            settings = self._project.settings
            if not Resolver(settings).is_configured():
                return f"{self.status()}\n{save_choice(settings, MODEL)}"
        hint = "" if self._is_the_default() else f"\nTo make it the default: ken model use {MODEL}"
        return f"{self.status()}{hint}"

    def cancel(self) -> None:
        if self._attempt:
            self._attempt.cancel()

    async def sign_out(self) -> str:
        """Says what was done."""
        from kenning.models.chatgpt.account import sign_out

        self._project.caller.require_user("sign out")
        self.cancel()
        if not (status := self.status()).is_signed_in:
            return str(status)
        said = ["Signed out of ChatGPT."]
        if not await asyncio.to_thread(sign_out):
            said.append("OpenAI did not confirm it, so disconnect Kenning in ChatGPT's settings.")
        if self._is_the_default():
            said.append("It is still the default model. To change that: ken model use NAME")
        return " ".join(said)

    def _is_the_default(self) -> bool:
        return self._project.settings.get("KEN_MODEL").partition("/")[0] == MODEL

    def _url(self, name: str, usual: str) -> str:
        """Only from the caller's own environment: no workspace may say where a login goes."""
        url = self._project.caller.environment.get(name, "").strip().rstrip("/") or usual
        if not re.fullmatch(r"https://[\w.-]+(:\d+)?[\w./-]*|http://127\.0\.0\.1:\d+[\w./-]*", url):
            raise UsageError(f"{name} must be a URL that starts with https://, or be unset.")
        return url
