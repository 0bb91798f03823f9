"""Reads the settings of dumps, and keeps track of those that have matched nothing."""
import operator
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from static_kernel.library import Sides


@dataclass(frozen=True)
class GeSettings:
    folder: Path
    sides: Sides
    tokens: tuple[range, ...]
    layers: tuple[str, ...]


@dataclass(frozen=True)
class FxSettings:
    folder: Path
    operators: tuple[str, ...]


def folder(path: Any) -> Path:
    """An empty path is the current folder."""
    if not isinstance(path, (str, os.PathLike)) or "\0" in str(path):
        raise ValueError(f"dump_path is the path of a folder, not {path!r}")
    absolute = Path(path).expanduser().absolute()
    existing = next(each for each in (absolute, *absolute.parents) if os.path.lexists(each))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise ValueError(f"dump_path: {existing} is not a folder that can be written")
    return absolute


def words(setting: str, given: Any) -> tuple[str, ...]:
    """A setting may be a list, one number, or one string of several words."""
    if given is None:
        return ()
    if isinstance(given, str):
        return tuple(re.findall(r"[^ ,|]+", given))
    if not isinstance(given, Iterable) or isinstance(given, (bytes, dict)):
        given = [given]
    return tuple(_word(setting, item) for item in given)


def _word(setting: str, item: Any) -> str:
    if isinstance(item, str):
        return item
    if isinstance(item, bool) or not hasattr(item, "__index__"):
        raise ValueError(f"{setting} is a list of names or numbers, so it cannot hold {item!r}")
    return str(operator.index(item))


def ranges(setting: str, given: Any) -> tuple[range, ...]:
    parsed = []
    for word in words(setting, given):
        match = re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", word)
        numbers = match and range(int(match[1]), int(match[2] or match[1]) + 1)
        if not numbers:
            raise ValueError(f'{setting} takes numbers and ranges such as "4-6", not {word!r}')
        parsed.append(numbers)
    return tuple(parsed)


def either(modes: Collection[str], first: str, second: str) -> tuple[bool, bool]:
    """Which of two alternatives the modes ask for: both, unless they name just one."""
    if "all" in modes:
        return True, True
    return first in modes or second not in modes, second in modes or first not in modes


def sides(modes: Collection[str]) -> Sides:
    inputs, outputs = either(modes, "input", "output")
    return Sides(inputs * Sides.INPUTS | outputs * Sides.OUTPUTS)


class Numbers:
    """Picks numbers by ranges, or all if there are none."""

    def __init__(self, setting: str, wanted: Iterable[range]) -> None:
        self._setting = setting
        self._matched = dict.fromkeys(wanted, False)

    def picks(self, number: int) -> bool:
        found = [each for each in self._matched if number in each]
        self._matched.update(dict.fromkeys(found, True))
        return bool(found) or not self._matched

    def complaints(self) -> list[str]:
        return [f"{self._setting} {_spelling(each)} matched no call of the model; they count from 0"
                for each, matched in self._matched.items() if not matched]


def _spelling(numbers: range) -> str:
    first, last = numbers[0], numbers[-1]
    return str(first) if first == last else f"{first}-{last}"


class Names:
    """Picks things by shell patterns for any of their names, or all if there are none."""

    def __init__(self, setting: str, patterns: Iterable[str]) -> None:
        self._setting = setting
        self._matched = dict.fromkeys(patterns, False)

    def __bool__(self) -> bool:
        return bool(self._matched)

    def matches(self, names: Collection[str]) -> bool:
        found = [pattern for pattern in self._matched
                 if pattern in names or any(fnmatchcase(name, pattern) for name in names)]
        self._matched.update(dict.fromkeys(found, True))
        return bool(found)

    def picks(self, names: Collection[str]) -> bool:
        return not self or self.matches(names)

    def complaints(self) -> list[str]:
        return [f"{self._setting} {pattern!r} matched nothing"
                for pattern, matched in self._matched.items() if not matched]
