"""Correspondences between the elements of two arrays, in a form that strides can express."""
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from static_kernel.value import contiguous_strides


class Axis(NamedTuple):
    extent: int
    source: int  # its stride on one side
    target: int  # and on the other


@dataclass(frozen=True)
class Link:
    """Pairs the element at `source` + sum(i * axis.source) with that at the same in `target`."""

    source: int
    target: int
    axes: tuple[Axis, ...]

    def count(self) -> int:
        return math.prod(axis.extent for axis in self.axes)


def numbering(offset: int, shape: Sequence[int], stride: Sequence[int]) -> Link:
    """From the addresses of a view's elements to their numbers, in row-major order."""
    return Link(offset, 0, tuple(map(Axis, shape, stride, contiguous_strides(shape))))


def join(a: Link, b: Link) -> Link | None:
    """From a's targets to b's, for two links of which one has all the other's sources."""
    if inside := _join_inside(a, b):
        return inside
    if around := _join_inside(b, a):
        axes = tuple(Axis(axis.extent, axis.target, axis.source) for axis in around.axes)
        return Link(around.target, around.source, axes)
    return None


def _merged(link: Link) -> list[Axis]:
    """The fewest axes, from the innermost source out. Of repeats, only the first is kept."""
    axes: list[Axis] = []
    for axis in sorted(link.axes, key=lambda axis: axis.source):
        if axis.extent == 1 or axis.source == 0:
            continue
        if axes and axis[1:] == (axes[-1].source * axes[-1].extent,
                                 axes[-1].target * axes[-1].extent):
            axes[-1] = axes[-1]._replace(extent=axes[-1].extent * axis.extent)
        else:
            axes.append(axis)
    return axes


def _steps(distance: int, axes: Sequence[Axis]) -> list[int] | None:
    """How far along each axis a distance between sources goes."""
    steps = [0] * len(axes)
    for place in reversed(range(len(axes))):
        steps[place], distance = divmod(distance, axes[place].source)
    return steps if distance == 0 else None


def _join_inside(inner: Link, outer: Link) -> Link | None:
    if inner.count() == 0 or outer.count() == 0 or inner.source < outer.source:
        return None
    frame = _merged(outer)
    start = _steps(inner.source - outer.source, frame)
    if start is None:
        return None

    def target_of(steps: Sequence[int]) -> int:
        return sum(step * axis.target for step, axis in zip(steps, frame))

    # An axis that runs past the end of one of the frame's is cut there, and its rest goes on.
    reached, axes, pending = start, [], _merged(inner)
    while pending:
        axis = pending.pop(0)
        steps = _steps(axis.source, frame)
        if steps is None:
            return None
        room = min((along.extent - 1 - at) // step + 1
                   for along, at, step in zip(frame, reached, steps) if step)
        extent = min(axis.extent, room)
        if extent < 2 or axis.extent % extent:
            return None
        if extent < axis.extent:
            pending.insert(0, Axis(axis.extent // extent, axis.source * extent,
                                   axis.target * extent))
        reached = [at + (extent - 1) * step for at, step in zip(reached, steps)]
        axes.append(Axis(extent, axis.target, target_of(steps)))

    if any(at >= along.extent for at, along in zip(reached, frame)):
        return None
    return Link(inner.target, outer.target + target_of(start), tuple(axes))
