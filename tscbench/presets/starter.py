"""The grid.yaml that `tscbench generate` writes for a first run."""

import json
from pathlib import Path
from string import Template

# A full cross of the study's two factors, so that the report has curves for both. The report's test needs at
# least 10 datasets to find a difference among the six families.
_PREFERRED_DATASETS = [f"k{classes}-noise{noise:02}" for classes in (3, 4, 5) for noise in (2, 5, 10, 20)]


def write_starter_grid(path: Path, dataset_paths: list[Path], seed: int) -> bool:
    """Write a grid over a few of `dataset_paths`, unless `path` exists. Return whether it was written."""
    names = [dataset_path.stem for dataset_path in dataset_paths]
    selected_names = _PREFERRED_DATASETS
    if not set(selected_names) <= set(names):
        count = min(len(_PREFERRED_DATASETS), len(names))
        selected_names = [names[index * len(names) // count] for index in range(count)]
    values = {"seed": seed, "directory": dataset_paths[0].parent.as_posix(), "only": selected_names}
    template = Template(Path(__file__).with_name("starter.yaml").read_text(encoding="utf-8"))
    # JSON is valid YAML, and escapes any character in a name.
    text = template.substitute({key: json.dumps(value, ensure_ascii=False) for key, value in values.items()})
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True
