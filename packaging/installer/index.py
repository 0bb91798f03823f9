"""Merges the packages' indexes into the one that the runtime reads."""
from __future__ import annotations

import json
import os
import re

from .console import TYPE_CHECKING, Failure, explain, warn
from .files import read_file
from .records import RECORD, load_object

if TYPE_CHECKING:
    from typing import Any

INDEX = "binary_info_config.json"


def key_words(key: str) -> tuple[object, ...]:
    """What the runtime compares. Keys that are spelled differently can be equal to it."""
    operator, modes, rest = (key.split("/", 2) + ["", ""])[:3]
    words = [digit for digit in modes if digit in "012"]
    for token in re.findall("[0-9a-f]+", rest.replace("_", ",5f,")):
        while len(token) > 16:
            words.append(token[-16:].lstrip("0") or "0")
            token = token[:-16]
        words.append(token.lstrip("0") or "0")
    return operator, ",".join(words)


def _conditions(entry: dict[str, Any]) -> set[str]:
    """The core counts and level of determinism that a call must have besides the key."""
    suffix = entry["simplifiedKeyWithPlatform"][len(entry["simplifiedKey"]):]
    return set(suffix.split("/")) - {"", "sk"}


def _merge_entries(lists: list[list[dict[str, Any]]]) -> list[dict[str, Any]]:
    """The runtime takes the first match, so newer entries go first, and hidden ones nowhere."""
    if len(lists) == 1:
        return lists[0]
    merged = []
    newer: dict[tuple[object, ...], list[set[str]]] = {}
    for entries in reversed(lists):
        keyed = [(key_words(entry["simplifiedKey"]), _conditions(entry)) for entry in entries]
        merged += [entry for entry, (key, conditions) in zip(entries, keyed)
                   if key not in newer or not any(other <= conditions for other in newer[key])]
        for key, conditions in keyed:
            newer.setdefault(key, []).append(conditions)
    return merged


def _load_index(core: str, path: str) -> dict[str, Any]:
    """Leaves out entries whose kernel is gone. An unreadable index is an error, though: it would
    be wrong to drop a package just because this user cannot see it."""
    try:
        index = load_object(path)
        for operator in index.values():
            operator["staticList"] = [entry for entry in operator["staticList"]
                                      if os.access(core + "/" + entry["binPath"], os.F_OK)]
            for entry in operator["staticList"]:
                # The vendor's 9.x scripts crash on the entries of 8.1, which lack the second key.
                key = entry["simplifiedKey"]
                if {type(key), type(entry.setdefault("simplifiedKeyWithPlatform", key))} != {str}:
                    raise TypeError
        return index
    except Failure as error:
        warn(f"{explain(error)}; its kernels are left out")
    except (KeyError, TypeError, ValueError):
        warn(f"{path} is not an index of static kernels; its kernels are left out")
    return {}


def merge_indexes(core: str, packages: list[str], soc: str) -> bytes:
    """`packages` come oldest first."""
    paths = [f"{core}/{package}/config/{soc}/{INDEX}" for package in packages]
    if len(packages) == 1 and os.path.exists(f"{core}/{packages[0]}/{RECORD}"):
        return read_file(paths[0])
    versions: dict[str, list[dict[str, Any]]] = {}
    for path in paths:
        for name, operator in _load_index(core, path).items():
            versions.setdefault(name, []).append(operator)
    merged = {name: dict(each[-1], staticList=_merge_entries([one["staticList"] for one in each]))
              for name, each in sorted(versions.items())}
    return json.dumps(merged, separators=(",", ":"), check_circular=False).encode() + b"\n"
