"""The UCR datasets on which `auto` and the rule that selects k were developed."""

from pathlib import Path

DEVELOPMENT_DATASETS = tuple(Path(__file__).with_name("development_datasets.txt").read_text().split())
