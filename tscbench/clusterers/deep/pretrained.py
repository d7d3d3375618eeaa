"""The embeddings of a pretrained Chronos-Bolt model, as a representation that all folds share."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from tscbench.errors import InputError
from tscbench.representations.base import Representation
from tscbench.utils.arrays import Floats, z_normalise

_MODEL_FILES = ("config.json", "model.safetensors")
_ARCHITECTURE = "ChronosBoltModelForForecasting"
_POINTS_PER_PASS = 2**15


@dataclass(frozen=True)
class ChronosTable(Representation):
    """The encoder's output, averaged over the patches of each resampled channel and concatenated.

    The digest of the model's files identifies the table, so a copy of a model shares it and an edit does not.
    """

    digest: str
    n_points: int
    width: int
    model: str = field(repr=False)
    revision: str | None = field(repr=False)

    @classmethod
    def from_model(cls, model: str, revision: str | None, n_points: int) -> Self:
        directory = _resolve_model_directory(model, revision)
        config = _read_config(directory)
        if n_points > (limit := config["chronos_config"]["context_length"]):
            raise InputError(f"n_points is {n_points}, but {model} reads at most {limit} points")
        return cls(_hash_model(directory), n_points, config["d_model"], model, revision)

    def count_columns(self, shape: tuple[int, ...]) -> int:
        return self.width * shape[-2]

    def transform(self, X: Floats) -> Floats:
        import torch
        import torch.nn.functional as F

        pipeline = _load_pipeline(_resolve_model_directory(self.model, self.revision), self.digest)
        # The model standardises in float32, which would lose a small signal on a large offset.
        channels = torch.from_numpy(z_normalise(X)).float().view(-1, 1, 1, X.shape[2])
        means = []
        for batch in channels.split(max(1, _POINTS_PER_PASS // self.n_points)):
            resampled = F.interpolate(batch, (1, self.n_points), mode="bilinear", antialias=True)
            patches, _ = pipeline.embed(resampled.flatten(1))
            means.append(patches.mean(dim=1).numpy())
        return np.concatenate(means, dtype=np.float64).reshape(len(X), -1)


def _resolve_model_directory(model: str, revision: str | None) -> Path:
    directory = Path(model).expanduser()
    if not directory.is_dir():
        return _download_model(model, revision)
    if revision is not None:
        raise InputError(f"revision is for a model on the Hugging Face Hub, but {model} is a directory")
    missing_files = [name for name in _MODEL_FILES if not (directory / name).is_file()]
    if missing_files:
        raise InputError(f"the model directory {model} lacks {' and '.join(missing_files)}")
    return directory.resolve()


@cache
def _download_model(name: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        paths = [hf_hub_download(name, file, revision=revision) for file in _MODEL_FILES]
    except Exception as error:  # an interrupted transfer raises the HTTP client's or hf_xet's own types
        raise InputError(
            f"the model {name} is not a directory in {Path.cwd()}, and its download from the Hub failed: "
            + (str(error) or type(error).__name__).splitlines()[0]
        ) from None
    return Path(paths[0]).parent


def _read_config(directory: Path) -> dict[str, Any]:
    path = directory / _MODEL_FILES[0]
    try:
        config = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(config, dict) or config.get("architectures") != [_ARCHITECTURE]:
        raise InputError(f"{path}: not a Chronos-Bolt model, such as amazon/chronos-bolt-tiny")
    return config


def _hash_model(directory: Path) -> str:
    paths = [directory / name for name in _MODEL_FILES]
    digests = [_hash_file(path, path.stat().st_ctime_ns, path.stat().st_mtime_ns) for path in paths]
    return hashlib.sha256(b"".join(digests)).hexdigest()


@cache
def _hash_file(path: Path, *change_times: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@lru_cache(maxsize=1)
def _load_pipeline(directory: Path, digest: str) -> Any:
    from chronos import ChronosBoltPipeline
    from safetensors import SafetensorError
    from transformers.utils.logging import disable_progress_bar

    if _hash_model(directory) != digest:
        raise InputError(f"{directory}: the model changed during the run; run it again")
    disable_progress_bar()
    try:
        return ChronosBoltPipeline.from_pretrained(directory)
    except SafetensorError as error:
        raise InputError(f"{directory / _MODEL_FILES[1]}: {error}") from None
