"""HyperChat's models, as entries of `models` with their keys in .env."""

import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from kenning.config.mcp_secrets import variable_name
from kenning.config.schema import ModelEntry
from kenning.importers.destination import Destination
from kenning.importers.move import Move
from kenning.importers.reading import read_data, shaped
from kenning.models.providers import PROVIDERS, TIERS

FILES = ("app-settings.jsonc", "ai_models.json", "gpt_models.json")
_SAME_PROVIDERS = {
    *("openai", "anthropic", "gemini", "openrouter"),
    *("qwen", "deepseek", "xai", "kimi", "ollama"),
}
# Where HyperChat's provider is not ours of that name, or has none.
_USUAL_URLS = {
    "qwen": "https://dashscope.aliyuncs.com/compatible-mode/v1",
    "kimi": "https://api.moonshot.cn/v1",
    "glm": "https://open.bigmodel.cn/api/paas/v4",
    "doubao": "https://ark.cn-beijing.volces.com/api/v3",
    "302": "https://api.302.ai/v1",
}


class Access(Struct):
    key: str = ""
    api_key: str = msgspec.field(default="", name="apiKey")
    base_url: str = msgspec.field(default="", name="baseURL")


class Model(Access, kw_only=True):
    model: str
    provider: str | int = "unknown"
    type: str = "llm"
    is_default: bool = msgspec.field(default=False, name="isDefault")


class _Models(Struct, rename="camel"):
    models: list[Model]
    custom_providers: list[Access] = []
    builtin_api_keys: dict[str, Access] = {}
    default_model: str = ""


def read_models(move: Move, into: Destination, path: Path) -> None:
    data: Any = read_data(path, object)
    if isinstance(data, dict) and data.get("mcpGateWays"):
        move.plan.leave("MCP gateways", "Kenning serves only its knowledge over MCP.")
    data = data.get("ai", data.get("data", data)) if isinstance(data, dict) else data
    data = {"models": data} if isinstance(data, list) else data
    if not (isinstance(data, dict) and isinstance(data.get("models"), list)):
        if path.name != "app-settings.jsonc":
            move.plan.leave(move.plan.shown(path), "it has no list of `models`.")
        return
    found = shaped(data, _Models, path)
    providers = found.builtin_api_keys | {each.key: each for each in found.custom_providers}
    added = {}
    for model in found.models:
        shared = providers.get(str(model.provider), Access())
        # A model's own key and URL are the older form, and go together.
        own = model if model.api_key or not shared.api_key else shared
        model.api_key, model.base_url = own.api_key, own.base_url or shared.base_url
        if model.type != "llm":
            move.plan.leave(f"model {model.key}", "Kenning has its own embedding model.")
        elif add_model(into, name := model_name(model.key or model.model), model):
            added[name] = model.is_default or (bool(model.key) and found.default_model == model.key)
    if added:
        best = max(added, key=added.__getitem__)
        move.default_model(into, best, is_chosen=added[best])


def model_name(key: str) -> str:
    """An entry must not hide a provider or a tier."""
    return f"hyperchat-{key}" if key in TIERS or key.partition("/")[0] in PROVIDERS else key


def key_variable(name: str) -> str:
    return variable_name(f"HYPERCHAT_{name.removeprefix('hyperchat-')}_KEY")


def add_model(into: Destination, name: str, model: Model, key_env: str = "") -> bool:
    """`key_env` names a key that is kept elsewhere."""
    theirs, url = str(model.provider).lower(), model.base_url.strip().rstrip("/")
    provider = theirs if theirs in _SAME_PROVIDERS else "compatible"
    if theirs == "claude" and (not url or url.startswith("https://api.anthropic.com")):
        provider = "anthropic"
    url = url or _USUAL_URLS.get(theirs, "")
    if provider == "anthropic":
        url = url.removesuffix("/v1")
    if provider == "gemini" and url.endswith("/v1beta"):
        url += "/openai"
    url = "" if url == PROVIDERS[provider].base_url else url
    what = f"model {name}"
    if provider == "compatible" and not url:
        into.plan.leave(what, f"the provider {theirs} has no baseURL.")
        return False
    if re.search(r"://[^/]*@|\?", url):
        into.plan.leave(what, "its URL may hold a key. Add it under `models` by hand.")
        return False
    if model.api_key and not key_env:
        key_env = key_variable(name)
        if not into.variables(what, {key_env: model.api_key.strip()}):
            return False
    if url and not key_env and provider != "compatible" and PROVIDERS[provider].needs_key:
        key_env = key_variable(name)  # or the vendor's own key would go to this URL
        into.plan.note(f"The {what} has no key. Set {key_env} in ~/.agents/.env.")
    return into.model(name, ModelEntry(provider, model.model, url or None, key_env or None))
