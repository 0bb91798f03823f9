"""msProbe's kernel-level dump, whose configuration is the file STATIC_KERNEL_DUMP_CONFIG.

    <dump_path>/step<N>/kernel_config_<device>.json
    <dump_path>/step<N>/<time>/<device>/

It has the settings that the library reads for a C program (src/runtime/observe/tensor_filter.h).
Only here are calls of the API and their directions known, so under PyTorch the library leaves it.
"""
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from static_kernel.dumps import settings, tree
from static_kernel.dumps.apis import API_TYPES, origin_of
from static_kernel.dumps.run import Kernel, Run
from static_kernel.dumps.settings import Names, Numbers
from static_kernel.segment import Graph, TensorDump

LARGEST_FILE = 1 << 20
MODES = ("input", "output", "forward", "backward", "all")


def load(path: str) -> "KernelDump":
    try:
        with open(path, "rb") as file:
            text = file.read(LARGEST_FILE + 1)
        if len(text) > LARGEST_FILE:
            raise ValueError(f"it has more than {LARGEST_FILE} bytes")
        return KernelDump(json.loads(text))
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(f"STATIC_KERNEL_DUMP_CONFIG: {path}: {error}") from None


def _flattened(root: Any) -> dict[str, Any]:
    """A setting may be at the top, or in the task's own object."""
    if not isinstance(root, dict) or not root.get("dump_path"):
        raise ValueError("there is no dump_path")
    for name, wanted in ("task", "tensor"), ("level", "L2"):
        if root.get(name, wanted) != wanted:
            raise ValueError(f'only the {name} "{wanted}" is supported')
    own = root.get("tensor")
    return root | (own if isinstance(own, dict) else {}) | {"dump_path": root["dump_path"]}


class KernelDump:
    def __init__(self, root: Any) -> None:
        given = _flattened(root)
        self._root = settings.folder(given["dump_path"])
        self._ranks = settings.ranges("rank", given.get("rank"))
        self._steps = [Numbers(name, settings.ranges(name, given.get(name)))
                       for name in ("step", "dump_token")]
        self._layers = Names("dump_layer", settings.words("dump_layer", given.get("dump_layer")))

        listed = settings.words("list", given.get("list"))
        apis = [word for word in listed if word.partition(".")[0] in API_TYPES]
        self._apis = Names("list", apis)
        self._operators = Names("list", [word for word in listed if word not in apis])

        name = "data_mode" if given.get("dump_mode") is None else "dump_mode"
        modes = settings.words(name, given.get(name))
        for mode in modes:
            if mode not in MODES:
                raise ValueError(f"{name} takes {', '.join(MODES)}, not {mode!r}")
        self._sides = settings.sides(modes)
        self._forward, self._backward = settings.either(modes, "forward", "backward")

        self._saw_rank = self._saw_step = False
        self._absent_ranks: list[int] = []
        self._folders: dict[tuple[int, int], Path] = {}  # by process and step

    def wants(self, run: Run, step: int) -> bool:
        rank = tree.rank()
        if rank == 0:  # which speaks for all
            self._absent_ranks = [each[0] for each in self._ranks if each[0] >= tree.world_size()]
        if self._ranks and not any(rank in each for each in self._ranks):
            return False
        self._saw_rank = True
        if not all([steps.picks(step) for steps in self._steps]):
            return False
        self._saw_step = True
        return self._backward if run.is_backward else self._forward

    def choose(self, run: Run, step: int, apis: Mapping[str, str],
               graphs: Sequence[Graph]) -> tuple[list[TensorDump], list[str]]:
        """What each segment is to write, or nothing, and what to print when they have.

        `apis` has the numbered name of each call of the API, by its origin.
        """
        direction = "backward" if run.is_backward else "forward"
        listed = {origin: f"{api}.{direction}" for origin, api in apis.items()
                  if self._apis.matches([f"{api}.{direction}"])}

        dumped: set[str | None] = set()
        sides = []
        for graph in graphs:
            kernels = run.kernels_of(graph)
            picked = [self._picks(kernel, listed) for kernel in kernels]
            sides.append(bytes(self._sides * each for each in picked))
            dumped.update(origin_of(node) for kernel, each in zip(kernels, picked) if each
                          for node in kernel.members)

        messages = [f"The kernel data of {name} is dumped successfully." if origin in dumped
                    else f"The kernel dump does not support the {name} API."
                    for origin, name in listed.items()]
        if not any(map(any, sides)):
            return [], messages
        folder = self._folder(step)
        return [TensorDump(folder, stream, each) for stream, each in enumerate(sides)], messages

    def complaints(self) -> list[str]:
        found = [f"no process has the rank {rank}" for rank in self._absent_ranks]
        if self._saw_rank:
            found += [complaint for steps in self._steps for complaint in steps.complaints()]
        if self._saw_step:
            found += self._apis.complaints() + self._operators.complaints()
            found += self._layers.complaints()
        if self._saw_rank and not found and not self._folders:
            found = ["no launch matched"]
        return [f"STATIC_KERNEL_DUMP_CONFIG: {complaint}" for complaint in found]

    def _picks(self, kernel: Kernel, listed: Mapping[str, str]) -> bool:
        is_listed = self._operators.matches(kernel.names)
        is_listed |= any(origin_of(node) in listed for node in kernel.members)
        is_listed |= not self._apis and not self._operators
        return self._layers.picks(kernel.names) and is_listed

    def _folder(self, step: int) -> Path:
        key = os.getpid(), step
        if key not in self._folders:
            parent = self._root / f"step{step}"
            self._folders[key] = tree.claim_device_folder(parent)
            dump = {"dump_list": [], "dump_path": str(parent), "dump_mode": "all",
                    "dump_op_switch": "on"}
            (parent / f"kernel_config_{tree.device()}.json").write_text(json.dumps({"dump": dump}))
        return self._folders[key]
