"""What the model is told of a request: the user's words, and all that came with them."""

import mimetypes
import re
from collections.abc import Sequence
from pathlib import PurePath

from kenning.agent.context import Context
from kenning.agent.prompt import instruction_block, prompt_files
from kenning.agent.transcript import is_from_user, prompt_text
from kenning.config.secrets import masked
from kenning.features.guide import prompts
from kenning.features.guide.source import read_source
from kenning.models.request import Request
from kenning.protocol.messages import Image, Message, Text, estimate_tokens
from kenning.protocol.words import shorten
from kenning.workspace.outline import LANGUAGES

EARLIER_MESSAGES = 4
EARLIER_CHARACTERS = 400  # of each
TRIAGE_CHARACTERS = 600
RECENT_FILES = 3
MAX_FOLDERS = 12
MAX_FOLDER_TEXT = 20_000
_FILE_NAME = re.compile(r"(?<![\w./~*-])[\w./~-]{0,200}\w\.[A-Za-z]\w{0,7}\b(?!\(|\.\w)")
_OTHER_SUFFIXES = (".md", ".rst", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".conf", ".sql", ".log")
_MEDIA = re.compile(r"(?:image|audio|video)/(?!svg)|application/(?:pdf|zip|x-tar)")
_PRODUCT = re.compile(r"(?:Node|Next|Nuxt|Vue|React|Express|Three|Chart)\.js")
_FOR_A_FACT = re.compile(
    r"(?i)(?:[^.!?\n]{1,200}[:,] )?(?:how (?:many|much|long|often|does|is|are)|which|where|who|what)\b"
    r"(?! about| if|'s wrong| is wrong)(?:[^.!?\n]|\.\w){1,400}\?"
)
_FOLDER = re.compile(r"(?<![\w./<-])(?:\w[\w.-]{0,60}/)+")


class Briefing:
    def __init__(self, context: Context) -> None:
        self._context = context
        messages = context.conversation.messages
        at = max((n for n, m in enumerate(messages) if is_from_user(m)), default=len(messages) - 1)
        self._message, self._before = messages[at], messages[:at]
        self.request = prompt_text(self._message)
        attached = [p for p in messages[at].parts if isinstance(p, Text) and p.source == "attached"]
        self.attached_names = [part.label for part in attached]
        # An attached file is gathered like one that is named, unless no search would find it.
        self.pasted = "\n".join(part.text for part in attached if not self._is_findable(part.label))
        # A review has sent the work back, if the newest message is Kenning's own.
        self.objection = messages[-1].text if at < len(messages) - 1 else ""
        self.recent_files = self._recent_files()

    @property
    def only_asks(self) -> bool:
        """Whether it is one sentence that asks for a fact. A wrong edit costs more than a wrong answer."""
        return bool(_FOR_A_FACT.fullmatch(self.request))

    @property
    def file_names(self) -> list[str]:
        """Of texts. Not `os.path` or `Node.js`."""
        usual = (suffix for suffix, kind in mimetypes.types_map.items() if not _MEDIA.match(kind))
        known = {*LANGUAGES, *usual, *_OTHER_SUFFIXES}
        names = _FILE_NAME.findall(self.request)
        return [n for n in names if PurePath(n).suffix in known and not _PRODUCT.fullmatch(n)]

    @property
    def folder_names(self) -> list[str]:
        """Those that the request, a rule or the instructions mention, each with its slash."""
        texts = [self.request, *self._notes(), *prompt_files(self._context).values()]

        text, root = "\n".join(texts), self._context.root
        words = dict.fromkeys(re.findall(r"\w{1,60}", text[:MAX_FOLDER_TEXT]))
        existing = [f"{word}/" for word in words if (root / word).is_dir()]
        return list(dict.fromkeys([*_FOLDER.findall(text), *existing]))[:MAX_FOLDERS]

    def triage(self) -> Request:
        said = self.request
        if len(said) > TRIAGE_CHARACTERS:
            said = f"{said[: TRIAGE_CHARACTERS // 2]} ... {said[-TRIAGE_CHARACTERS // 2 :]}"
        if len(said.split()) < 4 and (earlier := self._earlier()):  # such as "yes, do it"
            said = f"{earlier[-TRIAGE_CHARACTERS:]}\n\nNow: {said}"
        return Request(
            system=prompts.TRIAGE,
            messages=[
                *prompts.TRIAGE_EXAMPLES,
                Message("user", [Text(prompts.as_triaged(said or "What is this?"))]),
            ],
            fixed_messages=len(prompts.TRIAGE_EXAMPLES),
            schema=prompts.TASK_SCHEMA,
            max_tokens=100,
            temperature=0,
            may_think=False,
        )

    def ask(self, shown: Sequence[str], question: str, *, with_situation: bool = False) -> Request:
        """The code comes first, so that a second question about it is read from the cache."""
        context = self._context
        earlier = self._earlier()
        sections = [
            earlier and f"Earlier in this conversation:\n{earlier}",
            self.pasted[: context.window],
            *shown,
            *self._notes(with_situation=with_situation),
            f"Request: {self.request}",
            self.objection,
            question,
        ]
        instructions = [instruction_block(*item) for item in prompt_files(context).items()]
        system = "\n\n".join([prompts.SYSTEM, *instructions])
        # Code is taken from the files, not from the conversation, which has been masked.
        secrets = context.settings.secrets()
        system, text = masked(system, secrets), masked("\n\n".join(filter(None, sections)), secrets)
        images = [part for part in self._message.parts if isinstance(part, Image)]
        room = max(context.window - estimate_tokens(system + text), 64)
        return Request(
            system=system,
            messages=[Message("user", [Text(text), *images])],
            max_tokens=min(context.agent.fields.max_tokens or context.model.max_output, room),
            effort=context.choices.effort,
            temperature=context.agent.fields.temperature or 0,
        )

    def _notes(self, *, with_situation: bool = False) -> list[str]:
        return [
            note.text
            for label, note in self._context.conversation.notes.items()
            if note.text != self.objection and (with_situation or label != "session")
        ]

    def _is_findable(self, name: str) -> bool:
        context = self._context
        path = context.resolve(name or ".")
        is_open = context.root in path.parents and context.gate.is_searchable(path)
        return is_open and read_source(context.root, context.shown(path)) is not None

    def _earlier(self) -> str:
        said = [
            f"{'User' if m.role == 'user' else 'You'}: {shorten(text, EARLIER_CHARACTERS)}"
            for m in self._before
            if (text := prompt_text(m) if m.role == "user" else m.text)
        ]
        return "\n".join(said[-EARLIER_MESSAGES:])

    def _recent_files(self) -> list[str]:
        """Those that were last changed or read."""
        context = self._context
        results = [result for message in self._before for result in message.results]
        seen = [context.shown(context.resolve(path)) for result in results for path in result.seen]
        changed = [diff.path for result in results for diff in result.diffs]
        return list(dict.fromkeys([*changed[-1:], *reversed(seen)]))[:RECENT_FILES]
