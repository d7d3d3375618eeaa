"""Short display names for directories."""

from collections.abc import Sequence
from pathlib import Path


def label_directories(paths: Sequence[Path]) -> dict[Path, str]:
    """Label each of `paths` with the fewest trailing components that distinguish all the directories."""
    components = {path: path.resolve().parts for path in paths}
    depth = 1
    while len({parts[-depth:] for parts in components.values()}) < len(set(components.values())):
        depth += 1
    return {path: "/".join(parts[-depth:]) for path, parts in components.items()}
