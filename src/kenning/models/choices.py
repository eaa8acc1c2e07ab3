"""The models at hand, and saving the user's pick: for a first run, `/model` and `ken doctor`."""

import asyncio
import re
from contextlib import closing
from pathlib import Path
from typing import Literal

from msgspec import Struct

from kenning.config.editing import set_json, set_variable
from kenning.config.login import read_login
from kenning.config.settings import Settings
from kenning.models.client import Client
from kenning.models.endpoints import Endpoint, Resolver
from kenning.models.local import catalogue, machine
from kenning.models.model import Model
from kenning.models.providers import PLAN, PROVIDERS, TIER_ORDER
from kenning.models.request import Request
from kenning.models.served import rows_of
from kenning.protocol.errors import ModelError, UsageError
from kenning.protocol.messages import Message, Text

ANSWER_SECONDS = 30

Origin = Literal["key", "login", "config", "ollama", "lmstudio", "embedded"]


class ModelOption(Struct, frozen=True):
    name: str  # as --model, `Session.set_model` and `save_choice` take it
    origin: Origin
    detail: str  # one line for a person
    tier: str = ""  # of a hosted provider
    size: int | None = None  # bytes
    downloaded: bool | None = None  # None unless it is embedded
    fits: bool | None = None  # this machine's memory; None unless it is embedded
    recommended: bool = False  # a provider's balanced tier, or the embedded default


async def list_choices(settings: Settings) -> list[ModelOption]:
    """Entries of `models`, the plan's, providers with keys, running servers, then embedded ones."""
    resolver = Resolver(settings)
    entries = [
        ModelOption(name, "config", f"{entry.provider}/{entry.model}")
        for name, entry in settings.config.models.items()
    ]
    hosted = {
        (provider.name, model): ModelOption(
            f"{provider.name}/{model}",
            "key",
            f"{tier}; {variable} is set",
            tier,
            recommended=tier == "balanced",
        )
        for provider, variable in resolver.providers_with_keys()
        for tier, model in zip(TIER_ORDER, provider.models or (), strict=True)
        if tier == "balanced" or provider.models is None or model != provider.models[1]
    }
    ollama, studio = await asyncio.gather(
        _served(resolver, "ollama"), _served(resolver, "lmstudio")
    )
    return [*entries, *_on_plan(), *hosted.values(), *ollama, *studio, *_embedded()]


def save_choice(settings: Settings, name: str, *, key: str = "", in_workspace: bool = False) -> str:
    """Makes a model the default, and says what was done. Call it in `Project.editing_settings()`.

    `key` is stored in ~/.agents/.env under the provider's usual variable.
    """
    if not name.strip():
        raise UsageError("Give the name of a model.")
    # `antropic/opus` is a slip, and no repository on the hub.
    if "/" not in name or "gguf" in name.lower() or name.startswith("local/"):
        name = full_name(settings, name)
    name = name.strip()
    user = settings.levels[0]
    provider = PROVIDERS.get(name.partition("/")[0])
    if key.strip() and provider and provider.key_names:
        set_variable(user.folder / ".env", provider.key_names[0], key.strip())
    elif key.strip():
        raise UsageError(f"{name} has no usual key variable. Give it `key_env` under `models`.")
    else:
        Resolver(settings).resolve(name)
    path = (settings.levels[-1] if in_workspace else user).config_path
    set_json(path, ["model"], name)
    saved = f"{name} is now the model in {path}."
    sources = [layer.source for layer in settings.layers]
    winner = settings.lookup("KEN_MODEL")
    if winner and winner.text != name and sources.index(winner.source) > sources.index(str(path)):
        return f"{saved} But {winner.text} ({winner.source}) still wins: remove it there."
    return saved


def full_name(settings: Settings, name: str) -> str:
    """Lets `local/` be left out, and makes a file's path hold from any folder."""
    name = name.strip()
    prefix = name.partition("/")[0]
    is_bare = prefix not in PROVIDERS and ("/" in name or name.endswith(".gguf"))
    if settings.model_entry(name) or not (
        is_bare or name in catalogue.CATALOGUE or name.startswith("local/")
    ):
        return name
    name = name.removeprefix("local/")
    found = catalogue.find_model(name)
    return f"local/{found if isinstance(found, Path) else name}"


def checked_key(pasted: str) -> str:
    if not re.fullmatch("[!-~]{0,10000}", key := pasted.strip()):
        raise UsageError("That has a character that no key has. Copy it again.")
    return key


async def find_served(url: str, key: str) -> tuple[str, list[str]]:
    """Takes a URL as a person gives it: with or without its scheme, `/v1` or the chat path."""
    url = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/chat/completions")
    headers = {"authorization": f"Bearer {key}"} if (key := checked_key(key)) else {}
    with closing(Client()) as client:
        for base in [url] if url.endswith("/v1") else [f"{url}/v1", url]:
            rows = rows_of(await client.quick_json(f"{base}/models", headers, seconds=10), "data")
            if names := [row["id"] for row in rows if isinstance(row.get("id"), str)]:
                return base, names
    raise UsageError(
        f"{url} gave no list of models. Check the URL, the key and that the server runs. "
        "For a server that has no list, set KEN_MODEL=compatible/NAME and KEN_BASE_URL."
    )


async def ask_once(endpoint: Endpoint, settings: Settings) -> None:
    """Only a request proves that a URL, a key and a model's name go together. Raises ModelError."""
    model, ask = Model(endpoint, settings), Message("user", [Text("Say OK.")])
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            request = Request(system="This is a test.", messages=[ask], max_tokens=16)
            await model.complete(request, lambda _: None, retries=0)
    except TimeoutError:
        raise ModelError(f"{endpoint.name} did not answer in {ANSWER_SECONDS} s.") from None
    finally:
        await model.close()


async def _served(resolver: Resolver, server: Literal["ollama", "lmstudio"]) -> list[ModelOption]:
    try:
        url = resolver.resolve(f"{server}/any").base_url
    except UsageError:
        return []
    path, field, title = {
        "ollama": ("/api/tags", "models", "Ollama"),
        "lmstudio": ("/models", "data", "LM Studio"),
    }[server]
    with closing(Client()) as client:
        rows = rows_of(await client.quick_json(url + path, {}), field)
    return [
        ModelOption(f"{server}/{name}", server, f"{title} at {url}", size=_whole(row.get("size")))
        for row in rows
        if isinstance(name := row.get("name") or row.get("id"), str)
        if "embed" not in name
    ]


def _on_plan() -> list[ModelOption]:
    login = read_login()
    return [
        ModelOption(f"{PLAN.name}/{name}", "login", "your ChatGPT plan", recommended=not place)
        for place, name in enumerate(login.models if login and login.uses_plan else ())
    ]


def _whole(value: object) -> int | None:
    return value if isinstance(value, int) else None


def _embedded() -> list[ModelOption]:
    default, options = catalogue.default_model(), []
    for model in [*catalogue.CATALOGUE.values(), *catalogue.other_downloads()]:
        files = catalogue.downloaded(model)
        size = sum(file.stat().st_size for file in files) or model.size
        options.append(
            ModelOption(
                f"local/{model.name}",
                "embedded",
                model.about or "in the Hugging Face cache",
                size=size,
                downloaded=bool(files),
                fits=machine.fits(size),
                recommended=model is default,
            )
        )
    return options
