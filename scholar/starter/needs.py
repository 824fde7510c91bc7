"""What a script's jobs are given besides their code. The trial and the study get the same."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from scholar.starter.commands import path_argument
from scholar.starter.scan import FolderScan
from scholar.starter.scripts import Script

_HUGGING_FACE = ("transformers", "datasets", "huggingface_hub", "diffusers", "timm", "peft")


@dataclass(frozen=True)
class HuggingFaceCache:
    path: Path

    @property
    def mount(self) -> str:
        inside = self.path.is_relative_to(Path.home())
        return f"~/{self.path.relative_to(Path.home())}" if inside else str(self.path)

    @property
    def is_filled(self) -> bool:
        return any(self.path.glob("hub/*--*"))


@dataclass(frozen=True)
class JobNeeds:
    """The network is never among them: only the researcher turns it on."""

    exclude: list[str]
    data: list[str]
    env: dict[str, str]
    hugging_face: HuggingFaceCache | None
    uses_gpu: bool
    gpus: int


def needs_of(found: FolderScan, script: Script | None) -> JobNeeds:
    """What a script needs, or with no script what any in the folder may."""
    used, env, cache = found.used_by(script), {}, None
    if used.imports(*_HUGGING_FACE, "sentence_transformers"):
        cache = HuggingFaceCache(_hugging_face_home())
        env["HF_HOME"] = str(cache.path)
        if cache.is_filled:
            env["HF_HUB_OFFLINE"] = "1"
    if used.mentions("wandb|WandbLogger") or used.imports("wandb"):
        env |= {"WANDB_MODE": "offline", "WANDB_DIR": "{output}"}
    uses_gpu = used.mentions(r"cuda(:\d+)?|gpu")
    return JobNeeds(
        exclude=[f"/{path}/" for path in found.leftovers],
        data=[path_argument(path) + "/" * (found.folder / path).is_dir() for path in found.data],
        env=env,
        hugging_face=cache,
        uses_gpu=uses_gpu,
        gpus=int(uses_gpu and bool(shutil.which("nvidia-smi"))),
    )


def _hugging_face_home() -> Path:
    """Where huggingface_hub itself looks."""
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get("HF_HOME") or f"{caches}/huggingface").expanduser().absolute()
