"""The exception for invalid input, and the option values that it can suggest."""

import json
import re
import shlex
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

# Strings that need no quotes inside YAML's {...} or [...]: words, and numbers that convert back unchanged.
_PLAIN_YAML = re.compile(
    r"(?!(?i:true|false|null)$)([^\W\d]|/|\d+([a-z]+$|\.\.))([\w .+()/-]*[\w)])?"
    r"|-?[1-9]\d{0,8}(\.\d{0,5}[1-9])?"
)


class Advice(NamedTuple):
    """One set of options that resolves an error."""

    options: Mapping[str, Any]
    explanation: str = ""  # when to choose these options, or what they lead to


class InputError(ValueError):
    """Invalid input or usage. The command line prints the message without a traceback, and exits with 2.

    Parameters
    ----------
    problem : str
        The location and the cause.
    *advice : Advice
        Alternative sets of options, each of which resolves the problem.
    """

    def __init__(self, problem: str, *advice: Advice) -> None:
        super().__init__(problem, *advice)
        self.problem, self.advice = problem, advice

    def __str__(self) -> str:
        return self.format_message()

    def format_message(self, as_flags: bool = False) -> str:
        """Return the problem and the advice, with options spelled as in a grid file or as flags."""
        lines = [
            format_options(options, as_flags) + (f" ({explanation})" if explanation else "")
            for options, explanation in self.advice
        ]
        if len(lines) > 1:
            return "\n  ".join([f"{self.problem}; set one of these options:", *lines])
        return "; set ".join([self.problem, *lines])


def format_options(options: Mapping[str, Any], as_flags: bool = False) -> str:
    """Spell `options` as `id: [a, b], day_first: true`, or as `--id a --id b --day-first`."""
    if as_flags:
        return " ".join(_format_flag(name.replace("_", "-"), value) for name, value in options.items())
    return ", ".join(f"{name}: {_format_yaml(value)}" for name, value in options.items())


def _format_flag(flag: str, value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(_format_flag(flag, item) for item in value)
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    return f"--{flag} {shlex.quote(str(value))}"


def _format_yaml(value: Any) -> str:
    if isinstance(value, list | tuple):
        return _format_yaml(value[0]) if len(value) == 1 else f"[{', '.join(map(_format_yaml, value))}]"
    is_plain = isinstance(value, str) and _PLAIN_YAML.fullmatch(value)
    return value if is_plain else json.dumps(value, ensure_ascii=False)


def suggest(word: object, known: Iterable[str]) -> str:
    """Name the entry of `known` that is closest to a misspelt `word`, or list them all if none is close."""
    choices = sorted(known)
    close = get_close_matches(str(word).lower(), choices, n=1)
    return f"did you mean '{close[0]}'?" if close else f"choose from: {', '.join(choices)}"
