"""Merges the packages' indexes into the one that the runtime reads."""
from __future__ import annotations

import json
import os
import re

from .console import TYPE_CHECKING, Failure, explain, warn
from .files import read_text
from .members import chips_of
from .records import INDEX, load_object

if TYPE_CHECKING:
    from typing import Any


def is_copy(folder: str) -> bool:
    """Whether a package was copied or renamed to here, so that its index names another folder."""
    for soc in chips_of(folder):
        first = re.search(r'"binPath"\s*:\s*"([^"/\\]+)/',
                          read_text(f"{folder}/config/{soc}/{INDEX}"))
        if first:
            return os.fsdecode(first[1].encode()) != os.path.basename(folder)
    return False


def key_words(key: str) -> tuple[object, ...]:
    """What the runtime compares, as key_bytes in src/call/key.c. Two spellings can be one key."""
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


def _hides(core: str, newer: dict[str, Any], older: dict[str, Any]) -> bool:
    """Whether the runtime would take `newer` for every call that `older`, of the same key, fits."""
    extra = _conditions(newer) - _conditions(older)
    if not extra:
        return True

    # The runtime knows of a condition only from the kernel's own description.
    try:
        description = load_object(f"{core}/{os.path.splitext(newer['binPath'])[0]}.json")
    except (OSError, Failure):
        return False
    platform = description.get("platformInfo")
    if not isinstance(platform, dict):
        return True
    checks_level = type(platform.get("deterministicLevel")) in (int, float)
    return not checks_level and all(each.startswith("dl=") for each in extra)


def _merge_operator(core: str, versions: list[dict[str, Any]]) -> dict[str, Any]:
    """The runtime takes the first match, so newer entries go first, and hidden ones nowhere."""
    if len(versions) == 1:
        return versions[0]

    merged = dict(versions[-1], staticList=[])
    constants: set[int] = set()  # one list serves the type, so it must suit every entry
    newer: dict[tuple[object, ...], list[dict[str, Any]]] = {}
    for version in reversed(versions):
        keyed = [(key_words(entry["simplifiedKey"]), entry) for entry in version["staticList"]]
        visible = [(key, entry) for key, entry in keyed
                   if not any(_hides(core, other, entry) for other in newer.get(key, ()))]
        for key, entry in visible:
            newer.setdefault(key, []).append(entry)
            merged["staticList"].append(entry)
        if visible:
            constants.update(version.get("valueDependIndex") or ())
    if constants:
        merged["valueDependIndex"] = sorted(constants)
    return merged


def _load_index(core: str, path: str) -> dict[str, Any]:
    """Leaves out entries whose kernel is gone. An unreadable index is an error, though: it would
    be wrong to drop a package just because this user cannot see it."""
    try:
        index = load_object(path)
        for operator in index.values():
            if not all(isinstance(each, int) for each in operator.get("valueDependIndex") or ()):
                raise TypeError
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
    except (AttributeError, KeyError, TypeError, ValueError):
        warn(f"{path} is not an index of static kernels; its kernels are left out")
    return {}


def merge_indexes(core: str, packages: list[str], soc: str) -> bytes:
    """`packages` come oldest first."""
    paths = [f"{core}/{package}/config/{soc}/{INDEX}" for package in packages]
    versions: dict[str, list[dict[str, Any]]] = {}
    for path in paths:
        for name, operator in _load_index(core, path).items():
            versions.setdefault(name, []).append(operator)
    merged = {name: _merge_operator(core, each) for name, each in sorted(versions.items())}
    return json.dumps(merged, separators=(",", ":"), check_circular=False).encode() + b"\n"
