"""A tensor as a row sees it: a view of one of the graph's buffers."""
import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch


def contiguous_strides(shape: Sequence[int]) -> tuple[int, ...]:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * max(shape[axis], 1)
    return tuple(strides)


@dataclass(frozen=True)
class Value:
    """Strides and the offset are in elements. They are ours, and need not be PyTorch's."""

    buffer: int
    dtype: torch.dtype
    shape: tuple[int, ...]
    stride: tuple[int, ...]
    offset: int = 0

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def numel(self) -> int:
        return math.prod(self.shape)

    def span(self) -> int:
        """The bytes from the first element to the end of the last."""
        if 0 in self.shape:
            return 0
        last = sum((size - 1) * step for size, step in zip(self.shape, self.stride))
        return (last + 1) * self.dtype.itemsize

    def is_contiguous(self) -> bool:
        axes = zip(self.shape, self.stride, contiguous_strides(self.shape))
        return all(size == 1 or step == wanted for size, step, wanted in axes)

    def may_overlap_itself(self) -> bool:
        reach = 0
        for step, size in sorted(zip(self.stride, self.shape)):
            if size > 1 and step <= reach:
                return 0 not in self.shape
            reach += (size - 1) * step
        return False

    def restride(self, shape: Sequence[int], stride: Sequence[int], skip: int = 0) -> "Value":
        """Any view of the same buffer, which starts `skip` elements further on."""
        offset = 0 if 0 in shape else self.offset + skip
        return Value(self.buffer, self.dtype, tuple(shape), tuple(stride), offset)

    def permute(self, *dims: int | Sequence[int]) -> "Value":
        order = _flatten(dims)
        return self.restride([self.shape[d] for d in order], [self.stride[d] for d in order])

    def transpose(self, first: int, second: int) -> "Value":
        if self.ndim == 0:
            return self
        order = list(range(self.ndim))
        order[first], order[second] = order[second], order[first]
        return self.permute(order)

    def expand(self, *sizes: int | Sequence[int]) -> "Value":
        shape = _flatten(sizes)
        added = len(shape) - self.ndim
        assert added >= 0
        stride = [0] * len(shape)
        for axis, (size, step) in enumerate(zip(self.shape, self.stride), added):
            if shape[axis] in (-1, size):
                shape[axis], stride[axis] = size, step
            else:
                assert size == 1
        return self.restride(shape, stride)

    def narrow(self, dim: int, start: int, length: int, step: int = 1) -> "Value":
        shape, stride = list(self.shape), list(self.stride)
        if start < 0:
            start += shape[dim]
        assert length == 0 or 0 <= start <= start + (length - 1) * step < shape[dim]
        shape[dim] = length
        if length > 1:
            stride[dim] *= step
        return self.restride(shape, stride, start * self.stride[dim])

    def select(self, dim: int, index: int) -> "Value":
        return self.narrow(dim, index, 1).squeeze(dim)

    def unsqueeze(self, dim: int) -> "Value":
        dim %= self.ndim + 1
        shape, stride = list(self.shape), list(self.stride)
        stride.insert(dim, shape[dim] * stride[dim] if dim < self.ndim else 1)
        shape.insert(dim, 1)
        return self.restride(shape, stride)

    def squeeze(self, *dims: int | Sequence[int]) -> "Value":
        """Drops those of `dims`, or of all, whose size is 1."""
        if self.ndim == 0:
            return self
        chosen = {dim % self.ndim for dim in _flatten(dims)} if dims else range(self.ndim)
        return self.permute([d for d in range(self.ndim) if d not in chosen or self.shape[d] != 1])

    def view(self, shape: Sequence[int]) -> "Value | None":
        """The same elements in another shape, unless that takes a copy."""
        assert math.prod(shape) == self.numel()
        if self.numel() <= 1:
            return self.restride(shape, contiguous_strides(shape))

        # From the innermost axis out, each new axis takes its size from a run of evenly spaced
        # elements.
        old = [(size, step) for size, step in zip(self.shape, self.stride) if size != 1]
        stride: list[int] = []
        left, step = 1, 1
        for size in reversed(shape):
            if left == 1 and size != 1:
                left, step = old.pop()
            while left % size:
                if old[-1][1] != left * step:
                    return None
                left *= old.pop()[0]
            stride.append(step)
            left, step = left // size, step * size
        return self.restride(shape, stride[::-1])


def _flatten(numbers: Sequence[int | Sequence[int]]) -> list[int]:
    """Takes f(1, 2) and f([1, 2]) alike, as PyTorch does."""
    return [n for item in numbers for n in ([item] if isinstance(item, int) else item)]
