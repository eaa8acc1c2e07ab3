"""`/memory` and `/remember`."""

import asyncio

from kenning.agent.feature import SlashCommand
from kenning.agent.transcript import TITLE_LENGTH
from kenning.features.memory import showing
from kenning.features.memory.checks import parse_check
from kenning.features.memory.in_session import SessionMemory
from kenning.features.memory.quotes import own_words
from kenning.features.memory.recalling import Recaller
from kenning.features.memory.storage import queue
from kenning.features.memory.storage.view import View
from kenning.protocol.errors import UsageError
from kenning.protocol.events import Choice, CommandOutput
from kenning.protocol.knowledge import SCOPES, Filter, Item, Origin, Scope
from kenning.protocol.words import counted, did_you_mean, shorten

MAX_SHOWN = 30
_WHY = {
    "all fits": "there was room for all",
    "pinned": "always sent",
    "words": "shares words with it",
    "meaning": "close in meaning",
    "words and meaning": "close in words and meaning",
    "linked": "linked to another",
}
_SESSION_ACTIONS = ("list", "load", "delete")  # aliases of /session, which never arrive here


class MemoryCommands:
    def __init__(self, memory: SessionMemory, recaller: Recaller) -> None:
        self._memory, self._recaller = memory, recaller
        self._context, self._knowledge = memory.context, memory.knowledge
        self._actions = {
            "status": self._status,
            "search": self._search,
            "add": self._add,
            "forget": self._forget,
            "review": self._review,
            "keep": self._keep,
            "waive": self._waive,
        }

    def commands(self) -> list[SlashCommand]:
        about = "See, search and change what Kenning remembers"
        return [
            SlashCommand(
                "memory",
                about,
                self._run,
                "[status|search|add|forget|review|keep|waive|list|load|delete]",
            ),
            SlashCommand(
                "remember",
                "Keep something, or else your last message, for later conversations",
                self._add,
                "[SCOPE:] [TEXT]",
            ),
        ]

    async def _run(self, arguments: str) -> None:
        action, *rest = arguments.split(maxsplit=1) or ["status"]
        if action not in self._actions:
            known = [*self._actions, *_SESSION_ACTIONS]
            raise UsageError(
                f"/memory takes one of: {', '.join(known)}.{did_you_mean(action, known)}"
            )
        await self._actions[action]("".join(rest))

    async def _status(self, _: str) -> None:
        view, recaller, problems = (
            self._memory.view,
            self._recaller,
            self._knowledge.file_problems(),
        )
        lines, rows = [*_summary(view), *problems], []
        if last := recaller.last:
            rows = [
                [item.id, _WHY.get(item.why, item.why), shorten(item.text, 120)]
                for item in last.items
            ]
            rows += [[item.id, "no room", shorten(item.text, 120)] for item in last.omitted]
            if last.left_out:
                lines.append(
                    f"The model has not been told {last.left_out:,} of them. It can search."
                )
            lines += ["It was last reminded of these:"] if rows else []
        self._context.emit(
            CommandOutput("\n".join(lines), ["ID", "Why", "Text"] if rows else [], rows)
        )

    async def _search(self, query: str) -> None:
        view, notice = self._memory.view, ""
        self._knowledge.file_problems()
        if query:
            found = await asyncio.to_thread(self._knowledge.search, query, view=view)
            items, notice = [hit.item for hit in found.hits], found.notice
        else:
            items = view.page(Filter(), MAX_SHOWN).items
        self._context.emit(
            showing.table(view, items, notice or ("" if items else "Nothing found."))
        )

    async def _add(self, text: str) -> None:
        context = self._context
        prefix, _, rest = text.partition(":")
        scope: Scope | None = next((scope for scope in SCOPES if scope == prefix), None)
        last = self._memory.said()[-1:]  # which is meant if nothing is given
        text = (rest.strip() if scope else text) or "".join(own_words(one.words) for one in last)
        if not text:
            raise UsageError("Say what to remember, as in: /remember Use pnpm, never npm")
        if scope == "session":
            context.save(shorten(text, TITLE_LENGTH))
        item = Item(
            text=text,
            scope=scope or "project",
            tags=["preference"] if "preference" in self._memory.view.tag_names() else [],
            agent=context.agent.name,
            session=context.id,
            origin=Origin("user", context.id if context.conversation.is_saved else ""),
        )
        added = self._knowledge.add(item)
        self._memory.announce(added.item, added.replaced)

    async def _keep(self, arguments: str) -> None:
        item_id, _, where = arguments.partition(" ")
        if not item_id or where.strip() not in ("", "user"):
            raise UsageError("Write /memory keep ID, or for all projects /memory keep ID user.")
        if item := self._knowledge.review(item_id, agrees=True, everywhere=bool(where)):
            self._memory.announce(item, None)

    async def _waive(self, item_id: str) -> None:
        self._knowledge.require_user()
        item = self._knowledge.get(item_id)
        if all(parse_check(rule).is_for_the_gate for rule in item.guards):
            raise UsageError(f"{item.id} has no check on code, commits or what is required.")
        self._memory.waived.add(item.id)
        self._context.emit(CommandOutput(f"Not checked in the next turn: {item.text}"))

    async def _forget(self, item_id: str) -> None:
        if not item_id:
            raise UsageError("Give the item's id. /memory search shows them.")
        self._context.emit(CommandOutput(f"Forgot: {self._knowledge.forget(item_id).text}"))

    async def _review(self, _: str) -> None:
        context, knowledge = self._context, self._knowledge
        view, items = knowledge.view, knowledge.review_queue(MAX_SHOWN).items
        if not (items and context.caller.can_ask):
            context.emit(showing.table(view, items, "" if items else "Nothing waits for review."))
            return
        for item in items:
            proposal = showing.proposal_of(view, item)
            choices = [
                Choice("yes", "Confirm"),
                Choice("always", "Confirm for all projects"),
                Choice("drop", "Keep it without that" if item.stated else "Forget it"),
                Choice("skip", "Skip"),
                Choice("no", "Stop"),
            ]
            question = f"From now on, {proposal}?" if proposal else "Does this hold?"
            answer = await context.ask("confirm", question, choices, showing.row(view, item)[2])
            if answer.choice == "no":
                break
            if answer.choice != "skip":
                knowledge.review(
                    item.id, agrees=answer.choice != "drop", everywhere=answer.choice == "always"
                )
        context.emit(CommandOutput(f"{knowledge.review_queue(0).total:,} left to review."))


def _summary(view: View) -> list[str]:
    told, noticed = view.count(Filter(stated=True)), view.count(Filter(stated=False))
    enforced, waiting = len(view.guarding()), view.count(Filter(waiting=True))
    unread = len(queue.waiting(view.place))
    requests, tokens, dollars = queue.spent(view.place)
    known = [
        told and f"{counted(told, 'thing')} that you told it",
        noticed and f"{counted(noticed, 'thing')} that it noticed by itself",
    ]
    cost = f" and ${dollars:.4f}" if dollars else ""
    lines = [
        f"Kenning remembers {', and '.join(map(str, filter(None, known)))}. /memory search shows them."
        if told or noticed
        else "Kenning remembers nothing here yet. Correct it as you work, or use /remember TEXT.",
        enforced and f"It enforces {counted(enforced, 'rule')}.",
        waiting and f"It wants your yes or no on {waiting:,}: /memory review",
        unread and f"It has yet to learn from {counted(unread, 'message')} of yours.",
        requests
        and f"Learning has taken {counted(requests, 'request')}, {counted(tokens, 'token')}{cost}.",
    ]
    return [line for line in lines if isinstance(line, str)]
