"""Suite files, which define and name a grid of synthetic datasets."""

import itertools
import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
)

from tscbench.datasets.dataset import Dataset
from tscbench.datasets.synthetic.recipe import Factors, Recipe, rebuild_dataset
from tscbench.errors import InputError, suggest
from tscbench.utils.documents import Document, load_document
from tscbench.utils.validation import describe_validation_error

BUILT_IN = Path(__file__).parents[2] / "presets" / "suites"
MAX_DATASETS = 10_000


def _wrap_levels(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _wrap_shape_levels(value: Any) -> Any:
    is_one_set = isinstance(value, list) and value and all(isinstance(item, str) for item in value)
    return [value] if is_one_set else value


def _make_levels_field(name: str) -> Any:
    """Create a pydantic field for a list of values of the factor `name`, each within its bounds."""
    factor = Factors.model_fields[name]
    level = Annotated[factor.annotation, Field(), *factor.metadata]  # type: ignore[name-defined,valid-type]
    validator = BeforeValidator(_wrap_shape_levels if name == "shapes" else _wrap_levels)
    return Annotated[list[level], Field(min_length=1), validator], None


Block: Any = create_model(
    "Block",
    __config__=ConfigDict(extra="forbid", allow_inf_nan=False),
    **{name: _make_levels_field(name) for name in Factors.model_fields},
)


def _validate_prefix(prefix: str) -> str:
    if not re.fullmatch(r"(\w[\w.-]{0,39})?", prefix):
        raise ValueError("it starts file names, so use up to 40 letters, digits, '-', '_' and '.'")
    return f"{prefix}-" if prefix[-1:].isalnum() else prefix


class SuiteFile(BaseModel):
    """`params` applies to every dataset, and each mapping in `grid` expands to a Cartesian product."""

    model_config = ConfigDict(extra="forbid")

    prefix: Annotated[str, AfterValidator(_validate_prefix)] = ""
    params: Factors = Factors()
    grid: Annotated[list[Block], BeforeValidator(_wrap_levels), Field(min_length=1)] = [Block()]


@dataclass(frozen=True)
class SuiteMember:
    """One dataset of a suite, not yet built."""

    name: str
    factors: dict[str, Any]
    recipe: dict[str, Any]

    def build(self) -> Dataset:
        return replace(rebuild_dataset(self.recipe), name=self.name, factors=self.factors)


def read_suite(suite: str, base_directory: Path, seed: int) -> list[SuiteMember]:
    """Return the datasets of a built-in suite, or of a suite file relative to `base_directory`."""
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, got {seed}")
    content, document = load_document(_resolve_suite_path(suite, base_directory), SuiteFile)
    recipes = _expand_grid(content, document, seed)
    factor_values = [_get_factor_values(recipe) for recipe, _ in recipes]
    varying = [
        name for name in factor_values[0] if any(s[name] != factor_values[0][name] for s in factor_values)
    ]
    if len({recipe.shapes for recipe, _ in recipes}) == 1 and "shapes" in varying:
        varying.remove("shapes")  # only the number of classes varies
    members = []
    for (recipe, keys), values in zip(recipes, factor_values, strict=True):
        name_factors = {name: values[name] for name in varying if name in keys and name != "noise"}
        factors = {name: values[name] for name in ["noise", *varying]}
        members.append(
            SuiteMember(
                content.prefix + _format_dataset_name(recipe, name_factors), factors, recipe.to_json()
            )
        )
    return members


def _resolve_suite_path(suite: str, base_directory: Path) -> Path:
    built_in = {path.stem: path for path in BUILT_IN.glob("*.yaml")}
    path = built_in.get(suite, base_directory / Path(suite).expanduser())
    if not path.is_file():
        raise InputError(f"no built-in suite or suite file '{suite}'; {suggest(suite, built_in)}")
    return path


def _expand_grid(content: SuiteFile, document: Document, seed: int) -> list[tuple[Recipe, list[str]]]:
    """Return each distinct recipe, with the names of the factors that its mapping in the grid sets."""
    blocks = [block.model_dump(exclude_unset=True) for block in content.grid]
    count = sum(math.prod(map(len, block.values())) for block in blocks)
    if count > MAX_DATASETS:
        raise document.make_error(
            ("grid",), f"{count:,} datasets exceed the limit of {MAX_DATASETS:,} in a suite"
        )
    shared = content.params.model_dump() | {"seed": seed}
    distinct: dict[str, tuple[Recipe, list[str]]] = {}
    for position, block in enumerate(blocks):
        for levels in itertools.product(*block.values()):
            try:
                recipe = Recipe.model_validate(shared | dict(zip(block, levels, strict=True)))
            except ValidationError as error:
                location = ("grid", position) if len(blocks) > 1 else ("grid",) if block else ("params",)
                raise document.make_error(location, describe_validation_error(error, Recipe)[1]) from None
            distinct.setdefault(repr(recipe.to_json()), (recipe, list(block)))
    return list(distinct.values())


def _get_factor_values(recipe: Recipe) -> dict[str, Any]:
    return recipe.model_dump(exclude={"seed", "classes"}) | {"shapes": "+".join(recipe.class_shapes)}


def _format_dataset_name(recipe: Recipe, name_factors: dict[str, Any]) -> str:
    """Return a name such as k3-noise05, or k3-noise05-spikes-phase0.5."""
    whole, point, fraction = _format_number(recipe.noise).partition(".")
    parts = [f"k{len(recipe.class_shapes)}", f"noise{whole.zfill(2)}{point}{fraction}"]
    for factor, value in name_factors.items():
        if isinstance(value, bool):
            parts.append(factor if value else f"no_{factor}")
        else:
            parts.append(value if isinstance(value, str) else f"{factor}{_format_number(value)}")
    return "-".join(parts)


def _format_number(value: float) -> str:
    return repr(value).removesuffix(".0")
