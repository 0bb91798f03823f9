"""Orders steps into as few segments as they allow, with PyTorch's nodes in between.

Each step gets a level. The calls of an even level are one segment; an odd one runs on PyTorch.
"""
from collections.abc import Sequence

from static_kernel.nodes import written_by
from static_kernel.translate import Step


def _earliest_levels(steps: Sequence[Step]) -> dict[Step, int]:
    levels: dict[Step, int] = {}
    for step in steps:
        level = max((levels[earlier] for earlier in step.after), default=0)
        if step.on_torch:
            level |= 1
        elif step.calls:
            level += level % 2
        levels[step] = level
    return levels


def _delay_calls(steps: Sequence[Step], levels: dict[Step, int]) -> None:
    """Moves calls next to their first reader, where they can fuse, and fold if they are constant.

    A write to an input stays early, next to the call that computes it, so that it needs no copy.
    """
    deadlines: dict[Step, int] = {}
    for step in reversed(steps):
        if step in deadlines and not step.on_torch and not written_by(step.node):
            deadline = deadlines[step]
            levels[step] = deadline - deadline % 2 if step.calls else deadline
        if step.calls or step.on_torch or step in deadlines:
            for earlier in step.after:
                deadlines[earlier] = min(deadlines.get(earlier, levels[step]), levels[step])


def schedule(steps: Sequence[Step]) -> list[list[Step]]:
    """Runs of steps, each of them wholly calls or wholly on PyTorch."""
    levels = _earliest_levels(steps)
    _delay_calls(steps, levels)

    runs: list[list[Step]] = []
    for step in sorted((s for s in steps if s.calls or s.on_torch), key=levels.__getitem__):
        if not runs or runs[-1][0].on_torch != step.on_torch:
            runs.append([])
        runs[-1].append(step)
    return runs
