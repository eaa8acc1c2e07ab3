"""The models at hand, as the choices of a question."""

from kenning.config.settings import Settings
from kenning.models.choices import ModelOption, list_choices
from kenning.models.local.machine import format_size
from kenning.protocol.events import Choice


async def model_choices(settings: Settings) -> list[Choice]:
    """Each origin's recommended model leads it. One too large for this machine is left out."""
    options = [option for option in await list_choices(settings) if option.fits is not False]
    origins = [option.origin for option in options]
    options.sort(key=lambda option: (origins.index(option.origin), not option.recommended))
    return [Choice(_value(option), _label(option)) for option in options]


def _value(option: ModelOption) -> str:
    """Only the default has a stand-in, for a hub that refuses it."""
    is_default = option.recommended and option.downloaded is False
    return "local/default" if is_default else option.name


def _label(option: ModelOption) -> str:
    size = format_size(option.size) if option.size else ""
    state = {True: ", downloaded", False: " to download", None: ""}[option.downloaded]
    facts = [size and size + state, "recommended" * option.recommended, option.detail]
    return f"{option.name}  {' · '.join(filter(None, facts))}"
