"""Nearest and linear resizing, in one and two dimensions."""
import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._decomp.decompositions import upsample_compute_output_size

from static_kernel.aten import aten, translates
from static_kernel.builder import Builder, Value

Kernel = Callable[..., Any]

_AUTOGRAD = torch._C.DispatchKey.Autograd
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_OPERATORS = (aten.upsample_nearest1d, aten.upsample_nearest2d, aten._upsample_nearest_exact1d,
              aten._upsample_nearest_exact2d, aten.upsample_linear1d, aten.upsample_bilinear2d)


def _steps(scales: Sequence[float | None]) -> list[float]:
    """For rows and columns. Scales that are left out are None."""
    return [1 / scale if scale and scale > 0 else 0.0 for scale in (*scales, None, None)[:2]]


def _resize(b: Builder, operator: str, x: Value, steps: list[float], **attributes: bool) -> Value:
    result = y = b.output()
    if x.ndim == 3:
        x, y, steps = x.unsqueeze(2), y.unsqueeze(2), [0.0, steps[0]]
    b.call(operator, [x], [y], output_size=list(y.shape[2:]), step_h=steps[0], step_w=steps[1],
           **attributes)
    return result


def _ignores_near_scales(result: torch.Tensor) -> bool:
    """Whether PyTorch takes its kernel for small or channels-last images. That one ignores the
    scale of an axis that keeps its size or doubles it."""
    if result.ndim != 4:
        return False
    is_channels_last = result.is_contiguous(memory_format=torch.channels_last)
    return (is_channels_last and result.shape[1] > 3) or sum(result.shape[2:]) <= 128


@translates(aten.upsample_nearest1d.default, aten.upsample_nearest2d.default)
def nearest(b: Builder, x: Value, output_size: Sequence[int], *scales: float | None) -> Value:
    steps = _steps(scales)
    if _ignores_near_scales(b.result):
        steps = [0.0 if new in (old, 2 * old) else step
                 for step, old, new in zip(steps, x.shape[2:], output_size)]
    return _resize(b, "UpsampleNearest2d", x, steps, exact=False)


@translates(aten._upsample_nearest_exact1d.default, aten._upsample_nearest_exact2d.default)
def nearest_exact(b: Builder, x: Value, output_size: Sequence[int], *scales: float | None) -> Value:
    return _resize(b, "UpsampleNearest2d", x, _steps(scales), exact=True)


@translates(aten.upsample_linear1d.default, aten.upsample_bilinear2d.default)
def linear(b: Builder, x: Value, output_size: Sequence[int], align_corners: bool,
           *scales: float | None) -> Value:
    return _resize(b, "UpsampleBilinear2d", x, _steps(scales), align_corners=bool(align_corners))


def _by_size(operator: Any, decomposed: Kernel) -> Kernel:
    """The overload `vec`, as a call of the default one. A gradient needs PyTorch's decomposition,
    since not every backward operator takes symbolic sizes."""
    def kernel(x: torch.Tensor, size: Any, *rest: Any) -> Any:
        if x.requires_grad and torch.is_grad_enabled():
            return decomposed(x, size, *rest)
        *flags, factors = rest
        size = upsample_compute_output_size(  # type: ignore[no-untyped-call]
            x.size(), size, factors)
        return operator.default(x, size, *flags, *(factors or ()))
    return kernel


@contextlib.contextmanager
def _dispatching(overload: Any, kernel: Kernel | None) -> Iterator[None]:
    saved = dict(overload.py_kernels)
    for key in (_AUTOGRAD, _COMPOSITE):
        overload.py_kernels.pop(key, None)
        if kernel:
            overload.py_kernels[key] = kernel
    overload._dispatch_cache.clear()
    try:
        yield
    finally:
        overload.py_kernels.clear()
        overload.py_kernels.update(saved)
        overload._dispatch_cache.clear()


@contextlib.contextmanager
def kept_whole() -> Iterator[None]:
    """Lets resizes reach a traced graph. PyTorch's Python dispatcher would turn them into gathers
    before any table of decompositions is asked. Eager calls do not use that dispatcher."""
    with contextlib.ExitStack() as stack:
        for operator in _OPERATORS:
            by_size = _by_size(operator, operator.vec.py_kernels[_AUTOGRAD])
            stack.enter_context(_dispatching(operator.vec, by_size))
            stack.enter_context(_dispatching(operator.default, None))
        yield
