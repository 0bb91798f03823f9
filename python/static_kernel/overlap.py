"""Finds a mutated input that shares memory with another.

AOTAutograd's graph holds only for inputs that overlap as the traced ones did, and Dynamo's guards
check neither that those that were apart still are, nor where the others lie.
"""
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch.fx import Node

from static_kernel.sizes import is_dynamic, is_plain
from static_kernel.value import Value


class Overlap(Exception):
    """Raised before anything has run. Only the original operators, in order, give the result."""


def sharing(arguments: Sequence[Any]) -> list[Any]:
    """How the tensors that share a storage lie in it."""
    groups: dict[int, list[Any]] = {}
    for place, x in enumerate(arguments):
        if isinstance(x, torch.Tensor) and is_plain(x):
            storage, base = x.untyped_storage(), x if x._base is None else x._base
            groups.setdefault(storage._cdata, []).append(
                (place, storage.nbytes(), x.storage_offset(), base.storage_offset(), base.shape,
                 base.stride()))
    return [group for group in groups.values() if len(group) > 1]


def _span(tensor: torch.Tensor) -> int:
    return Value(0, tensor.dtype, tuple(tensor.shape), tensor.stride()).span()


class OverlapCheck:
    def __init__(self, inputs: Sequence[Node], mutated: Collection[Node]) -> None:
        # Each tensor's place, its bytes unless they vary, and whether it is mutated.
        self._tensors: list[tuple[int, int | None, bool]] = []
        for place, node in enumerate(inputs):
            traced = node.meta.get("val")
            if isinstance(traced, torch.Tensor) and is_plain(traced):
                span = None if is_dynamic(traced) else _span(traced)
                self._tensors.append((place, span, node in mutated))
        self._is_static = all(span is not None for _, span, _ in self._tensors)
        self._accepted: list[int] | None = None  # the latest addresses, if they decide it alone

    def __call__(self, arguments: Sequence[Any]) -> None:
        addresses = [arguments[place].data_ptr() for place, _, _ in self._tensors]
        if addresses == self._accepted:
            return

        ranges = [(start, span or _span(arguments[place]), is_mutated)
                  for start, (place, span, is_mutated) in zip(addresses, self._tensors)]
        end_of_any = end_of_mutated = 0
        for start, span, is_mutated in sorted(ranges):
            if span and start < (end_of_any if is_mutated else end_of_mutated):
                raise Overlap
            if start + span > end_of_any:
                end_of_any = start + span
            if is_mutated and span:
                end_of_mutated = start + span
        if self._is_static:
            self._accepted = addresses
