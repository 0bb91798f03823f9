"""The `options` and `mode` of torch.compile."""
import dataclasses
import functools
import math
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from static_kernel.library import SkError, SkSwitches, library

OPTION_NAMES = ("freeze", "tune", "build", "install_path", "fusion_switch_file", "disable_passes")

# Whether each mode tunes. The others that torch.compile knows are about CUDA graphs.
_MODES = {"default": False, "reduce-overhead": False, "max-autotune": True,
          "max-autotune-no-cudagraphs": True}


@dataclasses.dataclass(frozen=True)
class Options:
    freeze: bool = False  # parameters and buffers become constants
    tune: bool | float = False  # or the seconds that tuning may take
    build: bool = True  # what is missing
    install_path: Path | None = None  # the root of kernels, if not the default one
    passes_off: int = 0  # an SkSwitches, from fusion_switch_file and disable_passes

    def runs_pass(self, name: str) -> bool:
        return not self.passes_off & _passes_named(name)


def parse_options(given: Mapping[str, Any] | None, mode: str | None) -> Options:
    if mode is not None and mode not in _MODES:
        raise ValueError(f"static_kernel has no mode {mode!r}; it has {', '.join(_MODES)}")
    values: dict[str, Any] = {"tune": _MODES[mode or "default"], **(given or {})}
    for name in values:
        if name not in OPTION_NAMES:
            raise ValueError(f"static_kernel has no option {name!r}; "
                             f"it has {', '.join(OPTION_NAMES)}")

    for name in ("freeze", "build"):
        if values.get(name, False) not in (False, True):
            raise ValueError(f"the option {name} is True or False, not {values[name]!r}")
    tune = values["tune"]
    if not isinstance(tune, (int, float)) or not 0 <= tune < math.inf:
        raise ValueError(f"the option tune is True, False or a number of seconds, not {tune!r}")

    values["install_path"] = _path("install_path", values.get("install_path"), "folder")
    switch_file = _path("fusion_switch_file", values.pop("fusion_switch_file", None), "file")
    passes_off = _off_in(switch_file) | _passes_named(values.pop("disable_passes", None) or ())
    return Options(**values, passes_off=passes_off)


def _path(option: str, path: Any, kind: str) -> Path | None:
    if path is None:
        return None
    if not isinstance(path, (str, os.PathLike)) or not os.fspath(path) or "\0" in str(path):
        raise ValueError(f"the option {option} is the path of a {kind}, not {path!r}")
    return Path(path).expanduser().absolute()


def _off_in(path: Path | None) -> int:
    if path is None:
        return 0
    try:
        status = path.stat()
    except OSError as error:
        raise ValueError(f"fusion_switch_file: cannot read {path}: {error.strerror}") from None
    return _read_switches(path, (status.st_ino, status.st_size, status.st_mtime_ns))


@functools.lru_cache(maxsize=16)
def _read_switches(path: Path, version: tuple[int, ...]) -> int:
    """Each version once, so that its warnings are not repeated for every graph."""
    switches, error = SkSwitches(), SkError()
    if library().sk_switches_load(switches, os.fsencode(path), error):
        raise ValueError(f"fusion_switch_file: {error}")
    return int(switches.off)


def _passes_named(names: Any) -> int:
    listed = [names] if isinstance(names, str) else names
    if not isinstance(listed, Collection) or isinstance(listed, Mapping):
        raise ValueError(f"the option disable_passes is a list of names, not {names!r}")

    switches, error = SkSwitches(), SkError()
    for name in listed:
        if not isinstance(name, str) or not name.isprintable():
            raise ValueError(f"the option disable_passes is a list of names, not {names!r}")
        if library().sk_switches_turn_off(switches, name.encode(), error):
            raise ValueError(f"disable_passes: {error}")
    return int(switches.off)
