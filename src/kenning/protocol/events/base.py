import re

from msgspec import Struct


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class BaseEvent(Struct, tag=_snake_case, kw_only=True, frozen=True):
    # For an event of a delegated agent: the id of the `delegate` call that started it.
    parent_call: str = ""
