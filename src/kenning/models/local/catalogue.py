"""What a name after `local/` stands for, and where its file is."""

import re
from pathlib import Path

from msgspec import Struct

from kenning.models.local import machine
from kenning.protocol.errors import UsageError
from kenning.protocol.words import did_you_mean

_HUB_NAME = re.compile(
    r"(?:(?:https://)?(?:hf|huggingface)\.co/)?(\w[\w.-]*/\w[\w.-]*)(?:[:/](.+))?"
)
_PART = re.compile(r"-(\d{5})-of-\d{5}\.gguf$")
_USUAL_QUANTS = ("Q4_K_M", "Q4_K_S", "Q4_0", "Q5_K_M", "Q8_0")


class HubModel(Struct, frozen=True):
    name: str
    repository: str
    wanted: str = ""  # a file's name or a quantisation; empty for the usual one
    size: int = 0
    about: str = ""
    quantisation: str = ""  # of a file that is made here, from the repository's safetensors
    otherwise: "HubModel | None" = None  # the same model, for a hub that refuses this one

    @property
    def sources(self) -> "list[HubModel]":
        return [self, self.otherwise] if self.otherwise else [self]

    def pick(self, files: list[str]) -> list[str]:
        """Of a repository's files, the one that is wanted, or all its parts in order."""
        models = sorted(f for f in files if f.endswith(".gguf") and "mmproj" not in f.lower())
        firsts = [f for f in models if not (part := _PART.search(f)) or int(part[1]) == 1]
        found = [
            file
            for wanted in ([self.wanted] if self.wanted else _USUAL_QUANTS)
            for file in firsts
            if file == wanted or re.search(rf"(?i)(^|[-._/]){re.escape(wanted)}[-.]", file)
        ]
        if not found and not self.wanted and len(firsts) == 1:
            found = firsts
        return [f for f in models if found and _PART.sub("", f) == _PART.sub("", found[0])]


def _converted(
    name: str, repository: str, quantisation: str, size: int, about: str = ""
) -> HubModel:
    file = f"kenning-{quantisation}.gguf"
    return HubModel(name, repository, file, size, about, quantisation)


_ENTRIES = [
    HubModel(
        "qwen3.5-4b",
        "unsloth/Qwen3.5-4B-GGUF",
        "Qwen3.5-4B-Q4_K_M.gguf",
        2_800_000_000,
        "Qwen3.5 4B, for everyday tasks",
    ),
    HubModel(
        "qwen3.5-9b",
        "unsloth/Qwen3.5-9B-GGUF",
        "Qwen3.5-9B-Q4_K_M.gguf",
        5_700_000_000,
        "Qwen3.5 9B, better and slower",
    ),
    HubModel(
        "smol3",
        "bartowski/HuggingFaceTB_SmolLM3-3B-GGUF",
        "HuggingFaceTB_SmolLM3-3B-Q4_K_M.gguf",
        1_920_000_000,
        "SmolLM3 3B, for small fixes and additions",
        otherwise=_converted("smol3", "HuggingFaceTB/SmolLM3-3B", "Q4_K_S", 1_870_000_000),
    ),
    _converted(
        "smol",
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        "Q8_0",
        1_820_000_000,
        "SmolLM2 1.7B, for simple steps only",
    ),
    _converted(
        "tiny",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "Q8_0",
        145_000_000,
        "SmolLM2 135M: proves an install, too small for real coding",
    ),
]
CATALOGUE = {entry.name: entry for entry in _ENTRIES}
STAND_IN = CATALOGUE["smol3"]  # for the default, where the hub refuses that


def default_model() -> HubModel:
    """One that is downloaded, else the larger where it leaves most of the memory free."""
    small, large = CATALOGUE["qwen3.5-4b"], CATALOGUE["qwen3.5-9b"]
    at_hand = [m for m in (large, small, STAND_IN) if downloaded(m) and machine.fits(m.size)]
    return at_hand[0] if at_hand else large if machine.memory() >= 5 * large.size else small


def find_model(name: str) -> HubModel | Path:
    if name == "default":
        return default_model()
    if name in CATALOGUE:
        return CATALOGUE[name]
    path, hub = Path(name).expanduser(), _HUB_NAME.fullmatch(name)
    if path.is_file():
        return path.absolute()
    if hub and not hub[1].endswith(".gguf") and ".." not in name:
        return HubModel(name, hub[1], (hub[2] or "").removeprefix("blob/main/"))
    if "/" in name or name.endswith(".gguf"):
        raise UsageError(f"There is no model file at {path.absolute()}.")
    raise UsageError(
        f"Unknown embedded model {name!r}.{did_you_mean(name, CATALOGUE)} Name one of "
        f"{', '.join(CATALOGUE)}, a Hugging Face repository (OWNER/NAME:QUANT) or a .gguf file."
    )


def hub_cache() -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE)


def repository_folder(repository: str) -> Path:
    return hub_cache() / f"models--{repository.replace('/', '--')}"


def downloaded(model: HubModel) -> list[Path]:
    """The model's file, or all its parts. Empty unless it is whole. Uses no network."""
    for snapshot in sorted(repository_folder(model.repository).glob("snapshots/*")):
        files = [str(f.relative_to(snapshot)) for f in snapshot.rglob("*.gguf") if f.exists()]
        parts = model.pick(files)
        if parts and len(parts) == (int(parts[0][-10:-5]) if _PART.search(parts[0]) else 1):
            return [snapshot / part for part in parts]
    return downloaded(model.otherwise) if model.otherwise else []


def other_downloads() -> list[HubModel]:
    """GGUF files in the Hugging Face cache that the catalogue does not name."""
    known = {(each.repository, each.wanted) for entry in _ENTRIES for each in entry.sources}
    found = {}
    for snapshot in sorted(hub_cache().glob("models--*/snapshots/*")):
        repository = snapshot.parents[1].name.removeprefix("models--").replace("--", "/")
        for path in sorted(snapshot.rglob("*.gguf")):
            file = str(path.relative_to(snapshot))
            model = HubModel(f"{repository}/{file}", repository, file)
            if (repository, file) not in known and downloaded(model):
                found[model.name] = model
    return list(found.values())
