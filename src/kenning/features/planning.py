"""Ends plan mode with a plan that the user accepts, and keeps the step list through a summary."""

from kenning.agent.feature import Feature
from kenning.agent.questions import new_question_id
from kenning.protocol.events import Choice, Notice, QuestionAsked
from kenning.protocol.messages import Message, Text, note
from kenning.tools.plan import format_plan


class Planning(Feature):
    async def review(self, reply: Message) -> Text | None:
        session = self.session
        if session.mode != "plan" or session.parent or session.agent.mode_limit == "plan":
            return None
        if not session.questions.can_ask:
            session.emit(
                Notice(f'To accept this plan: ken --resume {session.id} --mode auto "Go ahead"')
            )
            return None
        choices = [
            Choice("yes", "Yes, and ask before changes"),
            Choice("auto", "Yes, in auto mode"),
            Choice("no", "No, keep planning"),
        ]
        plan = format_plan(session.conversation.plan)
        answer = await session.ask(
            QuestionAsked(new_question_id(), "plan", "Start work on this plan?", choices, plan)
        )
        if answer.choice == "no":
            return (
                note("plan", f"The user wants the plan changed: {answer.reason}")
                if answer.reason
                else None
            )
        session.set_mode("auto" if answer.choice == "auto" else "smart")
        return note(
            "plan",
            f"The user accepted the plan, and plan mode is over. Carry it out. {answer.reason}",
        )

    def carried_notes(self, budget: int) -> list[Text]:
        steps = self.session.conversation.plan
        return [note("plan", format_plan(steps)[: budget * 3])] if steps else []
