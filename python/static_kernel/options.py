"""The `options` and `mode` of torch.compile."""
import dataclasses
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# Whether each mode tunes. The others that torch.compile knows are about CUDA graphs.
_MODES = {"default": False, "reduce-overhead": False, "max-autotune": True,
          "max-autotune-no-cudagraphs": True}


@dataclasses.dataclass(frozen=True)
class Options:
    freeze: bool = False  # parameters and buffers become constants
    tune: bool | float = False  # or the seconds that tuning may take
    build: bool = True  # what is missing
    install_path: Path | None = None  # the root of kernels, if not the default one


def parse_options(given: Mapping[str, Any] | None, mode: str | None) -> Options:
    if mode is not None and mode not in _MODES:
        raise ValueError(f"static_kernel has no mode {mode!r}; it has {', '.join(_MODES)}")
    values: dict[str, Any] = {"tune": _MODES[mode or "default"], **(given or {})}
    names = [field.name for field in dataclasses.fields(Options)]
    for name in values:
        if name not in names:
            raise ValueError(f"static_kernel has no option {name!r}; it has {', '.join(names)}")

    for name in ("freeze", "build"):
        if values.get(name, False) not in (False, True):
            raise ValueError(f"the option {name} is True or False, not {values[name]!r}")
    tune = values["tune"]
    if not isinstance(tune, (int, float)) or not 0 <= tune < math.inf:
        raise ValueError(f"the option tune is True, False or a number of seconds, not {tune!r}")

    path = values.get("install_path")
    if path is not None:
        if not isinstance(path, (str, os.PathLike)) or not os.fspath(path) or "\0" in str(path):
            raise ValueError(f"the option install_path is the path of a folder, not {path!r}")
        values["install_path"] = Path(path).expanduser().absolute()
    return Options(**values)
