"""From keywords to the words of a command. Which options there are, and what they take, only the C library knows."""
from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from . import _native as native
from ._inputs import Borrowed

INPUT_OPTIONS = {"with", "in"}
VALUE_OPTIONS = {"count", "missing", "rank"}


def is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes))


def is_path(value: Any) -> bool:
    return isinstance(value, (str, bytes)) or hasattr(value, "__fspath__")


def each_input(inputs: Any) -> list[Any]:
    """A list holds several inputs, unless it holds numbers."""
    if isinstance(inputs, (Iterator, set)):
        inputs = list(inputs)
    is_several = isinstance(inputs, (list, tuple)) and all(is_path(item) or is_list(item) or
                                                           hasattr(item, "__arrow_c_stream__") for item in inputs)
    return list(inputs) if is_several else [inputs]


def spell(value: Any) -> str:
    if isinstance(value, (bool, np.bool_)):
        return "true" if value else "false"
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)


def spell_value(value: Any, marks: str = "\\,") -> str:
    if isinstance(value, tuple):
        return ":".join(spell_value(part, "\\,:") for part in value)
    return "".join("\\" + letter if letter in marks else letter for letter in spell(value))


def arguments_of(option: str, value: Any, borrowed: Borrowed) -> list[str]:
    if option in INPUT_OPTIONS:
        return [borrowed.name(item) for item in each_input(value)]
    if isinstance(value, Mapping):
        return [f"{name} = {expression}" for name, expression in value.items()]
    items = list(value) if is_list(value) else [value]
    if not items:
        raise native.Error(f"{option} got an empty list", native.MISUSE)
    if option in VALUE_OPTIONS:
        return [spell_value(item) for item in items]
    if option == "histogram":
        return [":".join(map(spell, items))]
    if option in ("key", "in-key", "emit-columns") and not is_list(items[0]):
        items = [items]
    return [",".join(map(spell, item)) if is_list(item) else spell(item) for item in items]


def run(command: Sequence[str], inputs: Any, options: Mapping[str, Any], outcome: int | None = None) -> str:
    """`comm` and `progress` are among the options."""
    options, words, borrowed = dict(options), list(command), Borrowed()
    comm, progress = options.pop("comm", None), options.pop("progress", True)
    for keyword, value in options.items():
        option = "column" if keyword == "columns" else keyword.rstrip("_").replace("_", "-")
        if isinstance(value, (bool, np.bool_)) and option not in VALUE_OPTIONS:
            words += [f"--{option}"] if value else []
        elif value is not None:
            words += [f"--{option}={argument}" for argument in arguments_of(option, value, borrowed)]
    words += ["--", *map(borrowed.name, each_input(inputs))]
    if borrowed.in_memory and comm is not None and comm.size > 1:
        raise native.Error("with comm, the processes share files; for data that each has in its memory, fill a "
                           "Summary on each and call comm.allreduce(summary)", native.MISUSE)
    if borrowed.in_memory and (options.get("cache") or options.get("checkpoint")):
        raise native.Error("cache and checkpoint know their inputs as files, and this one is in memory", native.MISUSE)
    names = list(borrowed.in_memory)
    try:
        return native.run(words, comm, progress, outcome, borrowed)
    except native.Error as error:
        message = str(error)
        for number, name in enumerate(names, 1):
            message = message.replace(name, f"data {number}" if len(names) > 1 else "the data")
        raise native.Error(message, error.status) from None
