"""What a package says of itself, and where it goes."""
from __future__ import annotations

import json
import os

from .console import TYPE_CHECKING, Failure, Misuse
from .files import read_file

if TYPE_CHECKING:
    from typing import Any

FORMAT_VERSION = 1
INDEX = "binary_info_config.json"
MANIFEST = "manifest.json"
RECORD = "installed.json"  # only our packages have one


def parse_object(content: bytes, source: str) -> dict[str, Any]:
    try:
        value = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise Failure(f"{source} is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise Failure(f"{source} is not a JSON object")
    return value


def load_object(path: str) -> dict[str, Any]:
    return parse_object(read_file(path), path)


def find_setting(text: str, key: str) -> str | None:
    """From `key=value` lines, as src/formats/ini.c reads them. `key` is in lower case."""
    for line in text.split("\n"):
        name, equals, value = line.partition("=")
        if equals and name.strip().lower() == key:
            return value.strip().strip('"')
    return None


def check_format(version: object, subject: str, remedy: str) -> None:
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise Misuse(f"{subject} has format version {version}, and this installer knows only "
                     f"{FORMAT_VERSION}; {remedy}")


def toolkit_root() -> str | None:
    root = os.environ.get("ASCEND_OPP_PATH")
    if root and not os.path.isdir(root):
        raise Misuse(f"ASCEND_OPP_PATH is {root}, which is not a folder; "
                     "source the toolkit's set_env.sh, or give --install-path")
    return os.path.realpath(root) if root else None


def user_root() -> str:
    data = os.environ.get("XDG_DATA_HOME", "")
    if not os.path.isabs(data):
        data = os.path.expanduser("~/.local/share")
    if not os.path.isabs(data):
        raise Misuse("there is no home folder to install under; give --install-path")
    return os.path.realpath(data + "/op_compiler")
