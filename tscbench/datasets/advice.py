"""Trying an error's advice on the data before the user sees it."""

from collections.abc import Callable, Mapping
from typing import Any

from tscbench.datasets.dataset import Dataset
from tscbench.errors import Advice, InputError, format_options

_MAX_TRIALS = 30
_MAX_ALTERNATIVES = 8


def verify_advice(
    error: InputError, load: Callable[[Mapping[str, Any]], Dataset], is_sample: bool
) -> InputError:
    """Return `error` with only the advice that loads, each set of options complete and with its result.

    `load` takes additional options. `is_sample` says that it reads only the first rows of the data.
    """
    pending, verified, failures, tried = list(error.advice), list[Advice](), [], list[Mapping[str, Any]]()
    while pending and len(verified) < _MAX_ALTERNATIVES and len(tried) < _MAX_TRIALS:
        options, explanation = pending.pop(0)
        if options in tried:
            continue
        tried.append(options)
        try:
            result = _describe_result(load(options), is_sample)
            verified.append(Advice(options, _join_phrases(explanation, result)))
        except InputError as next_error:
            # Advice that changes an option of this trial would contradict its explanation.
            extensions = [
                Advice({**options, **advice.options}, _join_phrases(explanation, advice.explanation))
                for advice in next_error.advice
                if all(_extends(options.get(name, []), value) for name, value in advice.options.items())
            ]
            pending[:0] = extensions
            if not extensions:
                failures.append(f"with {format_options(options)}, the next error is {next_error.problem}")
    if verified or not failures:
        return InputError(error.problem, *verified)
    return InputError(f"{error.problem}; {failures[0]}")


def _extends(old_value: Any, new_value: Any) -> bool:
    return old_value == [] or (isinstance(old_value, list) and new_value[: len(old_value)] == old_value)


def _join_phrases(*phrases: str) -> str:
    return "; ".join(dict.fromkeys(filter(None, phrases)))


def _describe_result(dataset: Dataset, is_sample: bool) -> str:
    count, channel_count, length = dataset.shape
    channels = f" with {channel_count} channels" if channel_count > 1 else ""
    name = "the first" if dataset.ids is None else f"'{dataset.ids[0]!s:.40}'"
    values = ", ".join(f"{value:.8g}" for value in dataset.X[0, 0, :3])
    verb = "the first rows give" if is_sample else "gives"
    return f"{verb} {count:,} series of length {length:,}{channels}, where {name} starts {values}"
