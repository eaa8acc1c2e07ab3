"""What a session says or asks once: warnings, the model it picked, and trust."""

from typing import TYPE_CHECKING, Literal

from kenning.agent.questions import new_question_id
from kenning.config.trust import Claim, under_session
from kenning.protocol.errors import UsageError
from kenning.protocol.events import Choice, Notice, QuestionAsked

if TYPE_CHECKING:
    from kenning.app.session import Session


def describe_claims(claims: list[Claim]) -> str:
    return "\n".join(map(str, claims))


class Announcer:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._said: set[str] = set()
        self._is_first_turn = True

    def once(self, text: str, level: Literal["info", "warning"] = "info") -> None:
        if text not in self._said and self._session.parent is None:
            self._said.add(text)
            self._session.emit(Notice(text, level))

    async def before_turn(self, *, is_command: bool = False) -> None:
        """Picks up edited settings, and settles trust."""
        session, project = self._session, self._session.project
        if session.parent:
            return
        if not self._is_first_turn:
            try:
                project.reload()
            except UsageError as error:
                if not is_command:  # /undo must work when a turn has broken the settings
                    raise
                self.once(str(error), "warning")
        elif session.is_saved and (was := project.find_session(session.id).workspace) != str(
            project.root
        ):
            self.once(f"This conversation was in {was}, and goes on in {project.root}.", "warning")
        self._is_first_turn = False
        if project.left_out and project.shared(_Declined).claims != project.claims:
            await self._ask_for_trust()
        if project.left_out:
            names = ", ".join(
                dict.fromkeys(c.setting for c in project.left_out if not c.is_about_a_key)
            )
            self.once(
                f"This workspace is not trusted, so these settings are left out: {names}. "
                "Review them with `ken trust`.",
                "warning",
            )
        elif project.trusted_for_now:
            for claim in project.claims:
                if claim.is_about_a_key:
                    self.once(f"Trusted for this run: {claim}", "warning")
        for warning in project.warnings:
            self.once(warning, "warning")
        session.refresh()

    async def _ask_for_trust(self) -> None:
        session, project = self._session, self._session.project
        if not session.questions.can_ask or under_session():
            return
        answer = await session.ask(
            QuestionAsked(
                new_question_id(),
                "trust",
                f"Trust {project.root}? Its settings can run code, widen permissions or redirect requests.",
                [Choice("yes", "Trust it"), Choice("no", "Work without them")],
                describe_claims(project.claims),
            )
        )
        if answer.choice == "yes":
            project.trust()
        else:
            project.shared(_Declined).claims = project.claims


class _Declined:
    """What the user has declined to trust since the project was opened."""

    def __init__(self, _: object) -> None:
        self.claims: list[Claim] = []
