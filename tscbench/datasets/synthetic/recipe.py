"""Generation of one synthetic dataset from its recipe."""

import hashlib
import json
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from tscbench.datasets.dataset import Dataset
from tscbench.datasets.options import check_value_count
from tscbench.datasets.synthetic.waveforms import NOISE_KINDS, SHAPES, STUDY_SHAPES, Random
from tscbench.utils.arrays import Floats, Labels

if TYPE_CHECKING:
    Shape = str
    NoiseKind = str
else:
    Shape = Literal[tuple(SHAPES)]
    NoiseKind = Literal[tuple(NOISE_KINDS)]

LEVEL = 4.0
AMPLITUDE = 2.0
_WARP_HARMONICS = 3


class Factors(BaseModel):
    """Everything that a suite can set or vary. The defaults are the study's."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    shapes: tuple[Shape, ...] = Field(default=STUDY_SHAPES, min_length=2)
    classes: int | None = Field(default=None, ge=2)  # use this many of the shapes, from the first
    length: int = Field(default=1000, ge=4)
    size: int = Field(default=200, ge=2)
    cycles: float = Field(default=8.0, gt=0, le=1e6)
    imbalance: float = Field(default=1.0, ge=1, le=1e6)  # largest class over smallest
    noise: float = Field(default=0.0, ge=0, le=1e6)  # standard deviation
    noise_kind: NoiseKind = "gaussian"
    shared_noise: bool = False
    phase: float = Field(default=0.0, ge=0, le=1)  # width of the range of shifts, in cycles
    amplitude_jitter: float = Field(default=0.0, ge=0, le=1)
    frequency_jitter: float = Field(default=0.0, ge=0, lt=1)
    warping: float = Field(default=0.0, ge=0, lt=1)  # maximum deviation of the local speed from 1
    trend: float = Field(default=0.0, ge=0, le=1e6)  # maximum drift from start to end


class Recipe(Factors):
    """Consistent factors and the seed: everything that a dataset's values depend on."""

    seed: int = Field(ge=0)

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if len(set(self.shapes)) < len(self.shapes):
            raise ValueError("shapes lists a shape twice")
        if self.classes and self.classes > len(self.shapes):
            raise ValueError(f"{self.classes} classes need as many shapes, but there are {len(self.shapes)}")
        check_value_count(self.size * self.length, "size × length")
        if self.class_sizes.min() < 1:
            raise ValueError(f"size {self.size} with imbalance {self.imbalance:g} leaves a class empty")
        return self

    @property
    def class_shapes(self) -> tuple[str, ...]:
        return self.shapes[: self.classes]

    @property
    def class_sizes(self) -> Labels:
        """Sizes that fall geometrically from the first class to the last, each rounded down."""
        weights = self.imbalance ** np.linspace(1, 0, len(self.class_shapes))
        return np.floor(self.size * weights / weights.sum() + 1e-9).astype(np.int64)

    def to_json(self) -> dict[str, Any]:
        """Return the canonical form. Defaults are omitted, so a new factor changes no existing dataset."""
        factors = self.model_dump(mode="json", exclude_defaults=True, exclude={"shapes", "classes"})
        return {"shapes": list(self.class_shapes), **factors}


def rebuild_dataset(recipe: dict[str, Any]) -> Dataset:
    """Generate the dataset that `recipe` describes. Class c, counted from 0, has shape number c."""
    factors = Recipe.model_validate(recipe)
    canonical = factors.to_json()
    entropy = hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).digest()
    random = Random(np.random.PCG64(int.from_bytes(entropy)))
    sizes = factors.class_sizes
    signal = np.concatenate(
        [
            _make_signal(factors, shape, size, random)
            for shape, size in zip(factors.class_shapes, sizes, strict=True)
        ]
    )
    draw_noise = NOISE_KINDS[factors.noise_kind]
    if factors.shared_noise:
        shared = draw_noise(random, (int(sizes.max()), factors.length))
        noise = np.concatenate([shared[:size] for size in sizes])
    else:
        noise = draw_noise(random, (len(signal), factors.length))
    return Dataset(
        name="synthetic",
        X=(signal + factors.noise * noise)[:, None, :],
        y=np.repeat(np.arange(len(sizes)), sizes),
        factors={"noise": factors.noise},
        recipe=canonical,
    )


def make_clean_waveforms(recipe: dict[str, Any]) -> Floats | None:
    """Return each class's noise-free series (classes × channels × time), or None if it varies randomly."""
    factors = Recipe.model_validate(recipe)
    if _has_random_variation(factors):
        return None
    return np.stack([_make_signal(factors, shape, 1, Random(0)) for shape in factors.class_shapes])


def _has_random_variation(factors: Recipe) -> bool:
    jitter = (factors.phase, factors.amplitude_jitter, factors.frequency_jitter)
    return any((*jitter, factors.warping, factors.trend))


def _make_signal(factors: Recipe, shape: str, count: int, random: Random) -> Floats:
    """Generate `count` noise-free series of one `shape`."""
    row_count = count if _has_random_variation(factors) else 1

    def draw_uniform(bound: float) -> Floats:
        return random.uniform(-bound, bound, (row_count, 1))

    steps = np.arange(factors.length)
    progress = steps / factors.length
    warped = steps + factors.length * _make_time_warp(factors.warping, progress, row_count, random)
    cycles = factors.cycles * (1 + draw_uniform(factors.frequency_jitter))
    position = (cycles * warped / factors.length + draw_uniform(factors.phase / 2)) % 1.0
    amplitude = AMPLITUDE * (1 + draw_uniform(factors.amplitude_jitter))
    signal = LEVEL + amplitude * SHAPES[shape](position) + draw_uniform(factors.trend) * (progress - 0.5)
    return np.broadcast_to(signal, (count, factors.length))


def _make_time_warp(strength: float, progress: Floats, row_count: int, random: Random) -> Floats:
    """Draw smooth time shifts that are 0 at both ends, with slopes within ±`strength`."""
    weights = random.standard_normal((row_count, _WARP_HARMONICS))
    weights *= strength / np.abs(weights).sum(axis=1, keepdims=True)
    frequencies = np.pi * np.arange(1, _WARP_HARMONICS + 1)[:, None]
    return weights @ (np.sin(frequencies * progress) / frequencies)
