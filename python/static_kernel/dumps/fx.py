"""The dump that `set_fx_dump_config` asks for: each node's tensors, as PyTorch computes them.

    msprobe_fx_dump/worldsize<N>_global_rank<R>/gm_<time>_<graph>_dump/<token>/
        <node>-<target>.{INPUT,OUTPUT}.<i>[.<place in a list>].<time>.npy
"""
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy
import torch
from torch.fx import GraphModule, Interpreter, Node

from static_kernel.dumps import tree
from static_kernel.dumps.run import Run
from static_kernel.dumps.settings import FxSettings, Names

LONGEST_STEM = 180  # leaves room for the rest in a file's name

_WIDER = {torch.complex32: torch.complex64}  # other types that numpy lacks become float32
_NUMPY_FLOATS = (torch.float16, torch.float32, torch.float64)


class FxDump:
    def __init__(self, settings: FxSettings) -> None:
        self._root = settings.folder / "msprobe_fx_dump"
        self._operators = Names("op_list", settings.operators)
        self._pid = 0  # whose run it is: a child of fork has its own
        self._time = ""  # of the first call, which all the graphs' folders share

    def interpreter(self, run: Run, token: int, module: GraphModule) -> Interpreter:
        """Runs the graph on PyTorch, and writes the dump."""
        if self._pid != os.getpid():
            self._pid, self._time = os.getpid(), tree.microsecond()
        folder = self._root / tree.rank_folder() / f"gm_{self._time}_{run.graph}_dump" / str(token)
        chosen = {node for node in module.graph.nodes if node.op == "call_function"
                  and self._operators.picks([*_names_of(node), *run.modules_of(node)])}
        if chosen:
            folder.mkdir(parents=True, exist_ok=True)
        return _Writer(module, folder, chosen)

    def complaints(self) -> list[str]:
        return self._operators.complaints()


def _target(node: Node) -> str:
    if isinstance(node.target, torch._ops.OpOverload):
        return str(node.target)
    return getattr(node.target, "__name__", str(node.target))


def _names_of(node: Node) -> list[str]:
    """Such as add_1, aten.add.Tensor and aten.add."""
    return [node.name, _target(node), str(getattr(node.target, "overloadpacket", node.name))]


class _Writer(Interpreter):
    def __init__(self, module: GraphModule, folder: Path, chosen: set[Node]) -> None:
        super().__init__(module)
        self.extra_traceback = False  # so that errors are those of eager PyTorch
        self._folder = folder
        self._chosen = chosen

    def run_node(self, n: Node) -> Any:
        if n not in self._chosen:
            return super().run_node(n)
        stem = re.sub(r"[^\w.-]", "_", f"{n.name}-{_target(n)}", flags=re.ASCII)[:LONGEST_STEM]
        time = tree.microsecond()

        arguments, _ = self.fetch_args_kwargs_from_env(n)
        self._save_all(f"{stem}.INPUT", arguments, time)  # before the node can change them
        result = super().run_node(n)
        results = result if isinstance(result, (tuple, list)) else [result]
        self._save_all(f"{stem}.OUTPUT", results, time)
        return result

    def _save_all(self, prefix: str, values: Sequence[Any], time: str) -> None:
        for place, value in enumerate(values):
            if isinstance(value, (tuple, list)) and not all(map(_is_number, value)):
                self._save_all(f"{prefix}.{place}", value, time)
            elif (array := _array_of(value)) is not None:
                numpy.save(self._folder / f"{prefix}.{place}.{time}.npy", array, allow_pickle=False)


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float, complex))


def _array_of(value: Any) -> Any:
    """None for what has no elements to save, or would have to be pickled."""
    if isinstance(value, torch.Tensor):
        return _elements_of(value)
    if isinstance(value, (str, torch.dtype, torch.device, torch.layout, torch.memory_format)):
        return numpy.array(str(value))
    if _is_number(value) or isinstance(value, (tuple, list)):
        array = numpy.array(value)
        return None if array.dtype.hasobject else array
    return None


def _elements_of(tensor: torch.Tensor) -> Any:
    if tensor.is_meta or tensor.is_nested:
        return None
    dense = tensor.detach().dequantize() if tensor.is_quantized else tensor.detach().to_dense()
    if dense.is_floating_point() and dense.dtype not in _NUMPY_FLOATS:
        dense = dense.float()
    return dense.to(_WIDER.get(dense.dtype, dense.dtype)).contiguous().numpy(force=True)
