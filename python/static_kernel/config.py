"""TorchAir's way to configure a backend, and msProbe's two functions that add dumps to it.

    config = set_ge_dump_config("dumps", compiler_config=CompilerConfig(freeze=True))
    model = torch.compile(model, backend=get_backend(compiler_config=config))
"""
import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from static_kernel.dumps import settings
from static_kernel.options import OPTION_NAMES, parse_options

PathName = str | os.PathLike[str]


@dataclasses.dataclass(kw_only=True, slots=True)
class CompilerConfig:
    """The backend's options, and its dumps. `get_backend` reads it, so set it up before that."""

    freeze: bool = False
    tune: bool | float = False
    build: bool = True
    install_path: PathName | None = None
    fusion_switch_file: PathName | None = None
    disable_passes: Sequence[str] = ()
    _ge_dump: settings.GeSettings | None = dataclasses.field(default=None, init=False)
    _fx_dump: settings.FxSettings | None = dataclasses.field(default=None, init=False)


def set_ge_dump_config(dump_path: PathName = "", dump_mode: str = "all",
                       fusion_switch_file: PathName | None = None,
                       dump_token: int | str | Iterable[int | str] | None = None,
                       dump_layer: str | Iterable[str] | None = None,
                       compiler_config: CompilerConfig | None = None) -> CompilerConfig:
    """Dumps the tensors of kernels as they are launched, under `dump_path`/msprobe_ge_dump."""
    config = _given_or_new(compiler_config)
    if dump_mode not in ("input", "output", "all"):
        raise ValueError(f"dump_mode is input, output or all, not {dump_mode!r}")
    dump = settings.GeSettings(settings.folder(dump_path), settings.sides([dump_mode]),
                               settings.ranges("dump_token", dump_token),
                               settings.words("dump_layer", dump_layer))

    if fusion_switch_file is not None:
        parse_options({"fusion_switch_file": fusion_switch_file}, None)
        config.fusion_switch_file = os.path.abspath(os.path.expanduser(fusion_switch_file))
    config._ge_dump = dump
    return config


def set_fx_dump_config(dump_path: PathName = "", op_list: str | Iterable[str] | None = None,
                       compiler_config: CompilerConfig | None = None) -> CompilerConfig:
    """Dumps each node's tensors as PyTorch computes them, under `dump_path`/msprobe_fx_dump."""
    config = _given_or_new(compiler_config)
    config._fx_dump = settings.FxSettings(settings.folder(dump_path),
                                          settings.words("op_list", op_list))
    return config


def get_backend(*, compiler_config: CompilerConfig | None = None) -> Callable[..., Any]:
    """A backend for torch.compile, whose `options` outrank the config."""
    from static_kernel.backend import Compilation  # importing the package must not import torch
    from static_kernel.dumps.session import Session

    config, defaults = _given_or_new(compiler_config), CompilerConfig()
    chosen = {name: getattr(config, name) for name in OPTION_NAMES
              if getattr(config, name) != getattr(defaults, name)}
    own_options = parse_options(chosen, None)
    session = Session(config._ge_dump, config._fx_dump)

    def static_kernel(gm: Any, example_inputs: Sequence[Any], *,
                      options: Mapping[str, Any] | None = None,
                      mode: str | None = None) -> Callable[..., Any]:
        parsed = own_options
        if options or mode:
            parsed = parse_options({**chosen, **(options or {})}, mode)
        return Compilation(gm, example_inputs, parsed, session).compile(example_inputs)
    return static_kernel


def _given_or_new(config: CompilerConfig | None) -> CompilerConfig:
    if config is None:
        return CompilerConfig()
    if not isinstance(config, CompilerConfig):
        raise TypeError(f"compiler_config is a static_kernel.CompilerConfig, not {config!r}")
    return config
