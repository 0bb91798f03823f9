"""Running sums and products, sorting, and the k first."""
import torch

from static_kernel.aten import aten, translates
from static_kernel.builder import Builder, Known, Value


def _scan(b: Builder, operator: str, x: Value, dim: int) -> Value:
    y = b.output()
    b.call(operator, [b.cast(x, y.dtype), Known([dim])], [y])
    return y


@translates(aten.cumsum.default)
def cumsum(b: Builder, x: Value, dim: int, *, dtype: torch.dtype | None = None) -> Value:
    return _scan(b, "Cumsum", x, dim)


@translates(aten.cumprod.default)
def cumprod(b: Builder, x: Value, dim: int, *, dtype: torch.dtype | None = None) -> Value:
    return _scan(b, "Cumprod", x, dim)


@translates(aten.sort.default, aten.sort.stable)
def sort(b: Builder, x: Value, dim: int = -1, descending: bool = False, *,
         stable: bool | None = None) -> tuple[Value, Value]:
    values, indices = b.output(0), b.output(1)
    b.call("Sort", [x], [values, indices], axis=dim, descending=descending)
    return values, indices


@translates(aten.topk.default)
def topk(b: Builder, x: Value, k: int, dim: int = -1, largest: bool = True,
         sorted: bool = True) -> tuple[Value, Value]:
    values, indices = b.output(0), b.output(1)
    b.call("TopKV2", [x, Known([k])], [values, indices], sorted=True, dim=dim, largest=largest)
    return values, indices
