"""Write docs/api.md from the signatures and numpydoc docstrings of tscbench's public names."""

import inspect
import re
import textwrap
from annotationlib import Format
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import tscbench

API_PATH = Path(__file__).with_name("api.md")
_PUBLIC_NAMES = [
    *(f"tscbench.{name}" for name in tscbench.__all__),
    "tscbench.reporting.builder.Report",
    "tscbench.datasets.dataset.Dataset",
    "tscbench.explore.cluster_file",
    "tscbench.anomalies.command.detect_files",
    "tscbench.datasets.loading.describe",
    "tscbench.clusterers.annealing.frames.phase_map",
    "tscbench.clusterers.annealing.frames.plot_phases",
]
_INTRODUCTION = """# Python reference

This page lists the public functions and classes. `make api` generates it from their docstrings.
"""
_SECTION_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_FIELD = re.compile(r"^(\S.*)((?:\n+ +.*)*)", re.MULTILINE)
_FIELD_SECTIONS = {"Parameters", "Other Parameters", "Returns", "Yields", "Raises", "Attributes"}


def format_signature(name: str, member: Any) -> str:
    if inspect.isclass(member) and issubclass(member, Exception):
        return name
    signature = inspect.signature(member, annotation_format=Format.STRING)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self" and not parameter.name.startswith("_")
    ]
    return textwrap.fill(f"{name}{inspect.Signature(parameters)}", 100, subsequent_indent="    ")


def format_section(title: str, body: str) -> str:
    if title not in _FIELD_SECTIONS:
        return f"**{title}**\n\n{textwrap.indent(body, '    ') if title == 'Examples' else body}"
    items = []
    for declaration, description in _FIELD.findall(body):
        name, _, type_name = declaration.partition(" : ")
        label = f"`{name}` ({type_name})" if type_name else f"`{name}`"
        items.append(f"- {label}. {' '.join(description.split())}".rstrip())
    return f"**{title}**\n\n" + "\n".join(items)


def format_member(name: str, member: Any, level: int = 2) -> str:
    summary, *sections = map(str.strip, _SECTION_HEADING.split(inspect.getdoc(member) or ""))
    parts = [f"{'#' * level} `{name}`", f"```text\n{format_signature(name, member)}\n```", summary]
    parts += map(format_section, sections[::2], sections[1::2], strict=True)
    if inspect.isclass(member):
        parts += [
            format_member(f"{member.__name__}.{method_name}", method, level + 1)
            for method_name, method in vars(member).items()
            if inspect.isfunction(method) and _SECTION_HEADING.search(inspect.cleandoc(method.__doc__ or ""))
        ]
    return "\n\n".join(parts)


def build_api_page() -> str:
    return "\n".join(
        [_INTRODUCTION, *(format_member(name, resolve_name(name)) + "\n" for name in _PUBLIC_NAMES)]
    )


if __name__ == "__main__":
    API_PATH.write_text(build_api_page())
