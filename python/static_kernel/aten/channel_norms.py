"""Batch and group norm. PyTorch's instance norm is a batch norm of one image."""
from typing import NamedTuple

import torch

from static_kernel.aten import aten, translates
from static_kernel.builder import Builder, Value

Results = tuple[Value | None, ...]


class Normalised(NamedTuple):
    """The statistics are floats, with a row for each sample and a column for each group."""
    y: Value
    mean: Value
    variance: Value
    rstd: Value


def _apply(b: Builder, operator: str, x: Value, other: Value | float) -> Value:
    y = b.empty(x.shape, torch.float32)
    operand = other if isinstance(other, Value) else b.scalar(other, torch.float32)
    b.call(operator, [b.cast(x, torch.float32), operand], [y])
    return y


def _normalise(b: Builder, x: Value, weight: Value | None, bias: Value | None, groups: int,
               eps: float, across_batch: bool) -> Normalised:
    samples, channels = 1 if across_batch else x.shape[0], x.shape[1]
    coefficients = [b.empty((samples, channels), torch.float32) for _ in range(3)]
    statistics = [b.empty((samples, groups), torch.float32) for _ in range(3)]
    b.call("NormCoefficients", [x, weight, bias], coefficients + statistics, num_groups=groups,
           epsilon=float(eps), across_batch=across_batch)

    y = x
    for operator, coefficient in zip(("Sub", "Mul", "Add"), coefficients):
        y = _apply(b, operator, y, b.reshape(coefficient, coefficient.shape + (1,) * (x.ndim - 2)))
    return Normalised(b.cast(y, x.dtype), *statistics)


def _as_results(b: Builder, *values: Value) -> Results:
    return tuple(b.cast(b.reshape(value, tuple(like.shape)), like.dtype) if b.is_read(i) else None
                 for i, (value, like) in enumerate(zip(values, b.result)))


@translates(aten.native_group_norm.default)
def group_norm(b: Builder, x: Value, weight: Value | None, bias: Value | None, images: int,
               channels: int, pixels: int, groups: int, eps: float) -> Results:
    norm = _normalise(b, x, weight, bias, groups, eps, across_batch=False)
    return _as_results(b, norm.y, norm.mean, norm.rstd)


@translates(aten._native_batch_norm_legit_no_training.default)
def inference_batch_norm(b: Builder, x: Value, weight: Value | None, bias: Value | None,
                         mean: Value, variance: Value, momentum: float, eps: float) -> Results:
    weight = weight or b.scalar(1, mean.dtype).expand(mean.shape)
    bias = bias or b.scalar(0, mean.dtype).expand(mean.shape)
    y = b.output(0)
    b.call("BNInfer", [x, weight, bias, mean, variance], [y], epsilon=float(eps))
    # On a CPU, the saved statistics are empty.
    return y, *(b.output(i) if b.is_read(i) else None for i in (1, 2))


@translates(aten._native_batch_norm_legit.no_stats)
def untracked_batch_norm(b: Builder, x: Value, weight: Value | None, bias: Value | None,
                         training: bool, momentum: float, eps: float) -> Results:
    norm = _normalise(b, x, weight, bias, x.shape[1], eps, across_batch=True)
    return _as_results(b, norm.y, norm.mean, norm.rstd)


def _blend(b: Builder, running: Value, kept: float, latest: Value, taken: float) -> Value:
    return _apply(b, "Add", _apply(b, "Mul", latest, taken), _apply(b, "Mul", running, kept))


@translates(aten._native_batch_norm_legit_functional.default)
def tracked_batch_norm(b: Builder, x: Value, weight: Value | None, bias: Value | None, mean: Value,
                       variance: Value, training: bool, momentum: float, eps: float) -> Results:
    if not training:
        results = inference_batch_norm(b, x, weight, bias, mean, variance, momentum, eps)
        return *results, b.cast(mean, b.result[3].dtype), b.cast(variance, b.result[4].dtype)

    norm = _normalise(b, x, weight, bias, x.shape[1], eps, across_batch=True)
    count = x.numel() // x.shape[1]
    unbiasing = count / (count - 1) if count > 1 else float("nan")
    return _as_results(b, norm.y, norm.mean, norm.rstd,
                       _blend(b, mean, 1 - momentum, norm.mean, momentum),
                       _blend(b, variance, 1 - momentum, norm.variance, momentum * unbiasing))
