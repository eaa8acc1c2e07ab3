"""Lists, chooses, downloads and sets up models, and keeps their keys."""

import re
from itertools import count
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kenning.agent.project_state import ProjectState
from kenning.app.login import LoginStatus, PlanLogin
from kenning.config.editing import set_json, set_variable
from kenning.config.schema import ModelEntry
from kenning.config.secrets import redacted_for_display
from kenning.config.settings import Settings
from kenning.config.variables import written_secrets
from kenning.models.choices import (
    ModelOption,
    ask_once,
    checked_key,
    find_served,
    list_choices,
    save_choice,
)
from kenning.models.endpoints import Resolver, SignedOutError, real_name
from kenning.models.local import catalogue, engines
from kenning.models.providers import PROVIDERS, TIER_ORDER
from kenning.protocol.errors import ConflictError, UsageError
from kenning.protocol.events import Choice, Emit
from kenning.protocol.options import DEFAULT_AGENT, Options
from kenning.protocol.words import did_you_mean, format_size

__all__ = ["ModelOption", "ModelSettings", "Models", "NamedModel"]

_URL = re.compile(r"https?://[^\s/:?#][^\s/?#]*(/\S*)?")
_OWN_KEY = "_MODEL_KEY"  # ends a variable that Kenning named
_TRIED = "tried"
_NAMES_A_MODEL = ("model", "modelKey", "KEN_MODEL", "KEN_BASE_URL", "KEN_API_KEY")


class NamedModel(Struct):
    name: str
    is_global: bool
    entry: ModelEntry
    awaits_trust: bool = False


class KeyRow(Struct):
    variable: str
    serves: str
    source: str  # empty if it is not set
    removable: bool


class ModelSettings(Struct):
    default: str
    problem: str
    is_unset: bool  # neither a model nor a key is set, so the default is embedded
    providers: list[str]
    entries: list[NamedModel]
    keys: list[KeyRow]
    chosen: str  # the default, as the settings name it
    plan: LoginStatus


class Models:
    def __init__(self, project: ProjectState) -> None:
        self._project = project
        self.login = PlanLogin(project)

    @property
    def _settings(self) -> Settings:
        return self._project.settings

    async def at_hand(self) -> list[ModelOption]:
        return await list_choices(self._settings)

    async def menu(self) -> tuple[list[Choice], list[Choice]]:
        """The models that are ready, and those to download that fit this machine.

        Each origin's recommended model leads it.
        """
        options = [option for option in await self.at_hand() if option.fits is not False]
        origins = [option.origin for option in options]
        options.sort(key=lambda option: (origins.index(option.origin), not option.recommended))
        return (
            [Choice(_value(o), _label(o)) for o in options if o.downloaded is not False],
            [Choice(_value(o), _label(o)) for o in options if o.downloaded is False],
        )

    async def served_at(self, url: str, key: str) -> tuple[str, list[str]]:
        """The base URL of a server with OpenAI's API, and its models."""
        return await find_served(url, key)

    def use_server(self, url: str, model: str, key: str) -> str:
        """Names one of its models, makes that the default, and says what was done."""
        name = re.sub(r"[^\w.-]+", "-", f"server-{model.rpartition('/')[2]}")
        self.save_named(NamedModel(name, True, ModelEntry("compatible", model, url)), key)
        return self.use(name)

    def names(self) -> list[str]:
        """Those that are known without asking any server."""
        hosted = (f"{p.name}/{model}" for p in PROVIDERS.values() for model in p.models or ())
        return [*self._settings.config.models, *TIER_ORDER, *hosted, *self.login.status().models]

    def hosted_providers(self) -> list[str]:
        return [
            provider.name
            for provider in PROVIDERS.values()
            if provider.models and provider.key_names
        ]

    def in_use(self) -> str:
        return real_name(Resolver(self._settings).resolve())

    def why_setup_is_needed(self, options: Options) -> str:
        """Empty unless the user has yet to choose a model, or to sign in to the one chosen."""
        agent = self._project.agents.get(options.agent or DEFAULT_AGENT)
        name = options.model or (agent.fields.model_key if agent else None)
        resolver = Resolver(self._settings, options.model)
        try:
            has_key = resolver.resolve(name).key is not None
        except UsageError as error:  # a turn explains the others, and a picker can mend them
            return str(error) if isinstance(error, SignedOutError) else ""
        awaits_trust = any(claim.setting in _NAMES_A_MODEL for claim in self._project.left_out)
        if name or has_key or awaits_trust or resolver.is_configured():
            return ""
        return "No model is set. Choose one here, or put an API key in ~/.agents/.env."

    async def use_local(self) -> str:
        """Makes a model of this machine the default: one that is ready, if there is any."""
        ready, _ = await self.menu()
        providers = {name for name, provider in PROVIDERS.items() if provider.on_this_machine}
        local = (one.value for one in ready if one.value.partition("/")[0] in providers)
        return self.use(next(local, "local/default"))

    def overview(self) -> ModelSettings:
        """No key or password is in it."""
        settings = self._settings
        resolver = Resolver(settings)
        try:
            endpoint = resolver.resolve()
            default, problem = endpoint.name, ""
            is_unset = not (endpoint.key or resolver.is_configured())
        except UsageError as error:
            default, problem, is_unset = "", str(error), False
        entries = [
            NamedModel(
                name,
                not level.is_workspace,
                _without_password(entry),
                name not in level.config.models,
            )
            for level in settings.levels
            for name, entry in level.as_written().config.models.items()
        ]
        keys, own_file = [], str(settings.levels[0].folder / ".env")
        for variable, serves in _key_variables(settings).items():
            source = value.source if (value := settings.lookup(variable)) else ""
            keys.append(KeyRow(variable, serves, source, source == own_file))
        return ModelSettings(
            default,
            problem,
            is_unset,
            list(PROVIDERS),
            entries,
            keys,
            settings.get("KEN_MODEL"),
            self.login.status(),
        )

    def use(self, name: str, *, key: str = "", in_workspace: bool = False) -> str:
        """Makes it the default, and says what was done."""
        with self._project.editing_settings():
            return save_choice(self._settings, name, key=key, in_workspace=in_workspace)

    def save_named(self, named: NamedModel, key: str = "", *, is_new: bool = False) -> None:
        """`key` goes to ~/.agents/.env, and the entry names its variable."""
        name = named.name.strip()
        if not re.fullmatch(r"\w[\w.:-]{0,99}", name):
            raise UsageError(f"{name!r} cannot be a name. Use letters, digits, dots, _ and -.")
        if not named.entry.model.strip():
            raise UsageError("Give the provider's name for the model.")
        with self._project.editing_settings():
            level = self._project.level(is_global=named.is_global).as_written()
            if is_new and (name in level.config.models or self._settings.model_entry(name)):
                raise ConflictError(f"There is a model named {name} already. Choose another name.")
            entry = self._completed(named, key)
            if key.strip() and entry.key_env:
                set_variable(self._keys_file, entry.key_env, key.strip())
            set_json(level.config_path, ("models", name), msgspec.to_builtins(entry))

    async def try_named(self, named: NamedModel, key: str) -> list[str]:
        """Has the model answer once, and saves nothing. Without a model, lists those of the server."""
        entry = self._completed(named, key)
        if not entry.model:
            if not entry.base_url:
                raise UsageError("Give the provider's name for the model.")
            known = self._settings.get(entry.key_env) if entry.key_env else ""
            return (await find_served(entry.base_url, key.strip() or known))[1]
        user = self._project.level(is_global=True)
        given = {Path("the form"): {entry.key_env or "": key.strip()}}
        user = replace(
            user,
            config=replace(user.config, models={_TRIED: entry}),
            env_files=user.env_files | given,
        )
        settings = Settings([user], self._project.caller.environment)
        endpoint = Resolver(settings).resolve(_TRIED)
        if endpoint.provider.name != "local":  # that would be a download
            await ask_once(endpoint, settings)
        return []

    def delete_named(self, name: str, *, is_global: bool) -> None:
        """With a key that was stored for it alone, and the default if it is that."""
        with self._project.editing_settings():
            level = self._project.level(is_global=is_global).as_written()
            set_json(level.config_path, ("models", name), None)
            if level.config.model == name:
                set_json(level.config_path, ["model"], None)
            variable = entry.key_env if (entry := level.config.models.get(name)) else None
            users = [
                one for one in self._settings.config.models.values() if one.key_env == variable
            ]
            if is_global and variable and variable.endswith(_OWN_KEY) and len(users) == 1:
                set_variable(self._keys_file, variable, None)

    @property
    def _keys_file(self) -> Path:
        return self._project.level(is_global=True).folder / ".env"

    def _completed(self, named: NamedModel, key: str) -> ModelEntry:
        """Checked, with what a form is never shown, and with a variable for a new key."""
        entry, name = named.entry, named.name.strip()
        if entry.provider not in PROVIDERS:
            raise UsageError(
                f"No provider {entry.provider!r}.{did_you_mean(entry.provider, PROVIDERS)}"
            )
        if entry.provider != "local" and re.search(r"\s", entry.model):
            raise UsageError(f"{entry.model!r} has a space, which no model's name has.")
        key = checked_key(key)
        old = self._project.level(is_global=named.is_global).as_written().config.models.get(name)
        if old and _without_password(old).base_url == entry.base_url:
            entry = replace(entry, base_url=old.base_url)
        elif not _URL.fullmatch(entry.base_url or "") and (
            entry.base_url or entry.provider == "compatible"
        ):
            raise UsageError("Give the server's URL, such as http://localhost:8000/v1.")
        if old and entry.headers in ({}, _without_password(old).headers):
            entry = replace(entry, headers=old.headers)
        # A variable that the user named may serve other models too.
        if key and not (entry.key_env or "").endswith(_OWN_KEY):
            stem = re.sub("[^A-Z0-9]+", "_", name.upper()).lstrip("_0123456789") or "MY"
            names = (f"{stem}{number or ''}{_OWN_KEY}" for number in count())
            entry = replace(entry, key_env=next(n for n in names if not self._settings.lookup(n)))
        return entry

    def set_key(self, variable: str, value: str | None) -> None:
        with self._project.editing_settings():
            if variable not in _key_variables(self._settings):
                raise UsageError(f"No provider or named model reads {variable}.")
            set_variable(self._keys_file, variable, checked_key(value or "") or None)

    async def pull(self, name: str, emit: Emit) -> str:
        from kenning.models.local.embedded import model_file

        path = await model_file(name := _embedded(name), self._settings, emit)
        name = catalogue.default_model().name if name == "default" else name
        return f"local/{name} is at {path} ({format_size(path.stat().st_size)})."

    async def tune(self, emit: Emit) -> str:
        from kenning.models.local import tuning
        from kenning.models.local.embedded import model_file

        self._project.caller.require_user("replace the engine")
        if self._settings.offline:
            raise UsageError("Tuning downloads the engine's source, and KEN_OFFLINE is set.")
        models = [catalogue.default_model(), *catalogue.CATALOGUE.values()]
        sample = next((model.name for model in models if catalogue.downloaded(model)), "tiny")
        return await tuning.tune(await model_file(sample, self._settings, emit), emit)

    async def remove(self, name: str) -> str:
        from kenning.models.local import hub

        self._project.caller.require_user("delete a model")
        model = catalogue.find_model(_embedded(name))
        if isinstance(model, Path):
            raise UsageError(f"{model} is your own file, which Kenning does not delete.")
        await self.stop(name)
        if not (freed := hub.remove(model)):
            raise UsageError(f"local/{model.name} is not downloaded. See `ken model list`.")
        return f"Removed local/{model.name}, freeing {format_size(freed)}."

    async def stop(self, name: str | None) -> int:
        """Stops the engine of one embedded model, or of all. Returns how many ran."""
        if name is None:
            files = [Path(engine.launch.path) for engine in engines.all_running()]
        else:
            model = catalogue.find_model(_embedded(name))
            files = [model] if isinstance(model, Path) else catalogue.downloaded(model)
        found = [engine for file in files if (engine := engines.running(engines.record_path(file)))]
        for engine in found:
            await engines.stop(engine)
        return len(found)


def _key_variables(settings: Settings) -> dict[str, str]:
    usual = {p.key_names[0]: p.name for p in reversed(PROVIDERS.values()) if p.key_names}
    entries = settings.config.models.items()
    named = {key: name for name, entry in entries for key in sorted(entry.key_variables)}
    return dict(reversed((named | usual).items()))


def _without_password(entry: ModelEntry) -> ModelEntry:
    secrets = written_secrets(entry.headers)
    return replace(
        entry,
        base_url=entry.base_url and redacted_for_display(entry.base_url, ()),
        headers={name: redacted_for_display(text, secrets) for name, text in entry.headers.items()},
    )


def _embedded(name: str) -> str:
    if name.startswith("ollama/"):
        raise UsageError(f"Ollama keeps {name}. Use `ollama pull`, `ollama rm` or `ollama stop`.")
    return name.removeprefix("local/")


def _value(option: ModelOption) -> str:
    """Only the default has a stand-in, for a hub that refuses it."""
    is_default = option.recommended and option.downloaded is False
    return "local/default" if is_default else option.name


def _label(option: ModelOption) -> str:
    size = format_size(option.size) if option.size else ""
    state = {True: ", downloaded", False: " to download", None: ""}[option.downloaded]
    facts = [size and size + state, "recommended" if option.recommended else "", option.detail]
    return f"{option.name}  {' · '.join(filter(None, facts))}"
