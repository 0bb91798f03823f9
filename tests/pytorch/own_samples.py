"""Calls that PyTorch's samples lack: overloads that only tracing makes, and awkward values."""
import itertools
import math

import torch

from replay import Call
from static_kernel.aten import aten

OWN_SAMPLES = []
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -2.5, 3, -3, 0.1, 1e-30, 30, -1e4, math.inf, -math.inf, math.nan]


def samples(make):
    OWN_SAMPLES.append(make)
    return make


def valid(operator, *args, **kwargs):
    """The call, unless PyTorch refuses it."""
    try:
        return [Call.of(operator, *args, **kwargs)]
    except RuntimeError:
        return []


def awkward(dtype):
    if dtype.is_floating_point:
        return torch.tensor(SPECIAL, dtype=dtype)
    return torch.tensor([0, 1, -1, 2, -7, 44, 127, 2 ** 31 - 1, 2 ** 62 + 1]).to(dtype)


@samples
def python_scalars():
    packets = (aten.add, aten.sub, aten.rsub, aten.mul, aten.div, aten.remainder, aten.fmod,
               aten.eq, aten.lt, aten.bitwise_and, aten.bitwise_or, aten.bitwise_xor)
    dtypes = (torch.float64, torch.float32, torch.float16, torch.int64, torch.int8, torch.bool)
    numbers = (True, -3, 300, 2 ** 62 + 1, 0.1, 1e5, -math.inf)
    for packet, dtype, number in itertools.product(packets, dtypes, numbers):
        yield from valid(packet.Scalar, awkward(dtype), number)


@samples
def tensors_of_no_dims():
    dtypes = (torch.float64, torch.float16, torch.int64, torch.uint8)
    operators = (aten.add.Tensor, aten.mul.Tensor, aten.div.Tensor, aten.ge.Tensor)
    for operator, first, second in itertools.product(operators, dtypes, dtypes):
        x, single = awkward(first), torch.tensor(100.1).to(second)
        yield Call.of(operator, x, single)
        yield Call.of(operator, single, x)


@samples
def special_values():
    unary = """ceil cos erf exp exp2 expm1 floor hardsigmoid hardswish hardtanh isinf isnan
        leaky_relu log log10 log1p log2 logical_not reciprocal relu round rsqrt sigmoid sign sin
        softplus sqrt tan tanh trunc elu argmax argmin max min sum prod any all"""
    binary = (aten.maximum.default, aten.minimum.default, aten.pow.Tensor_Tensor, aten.fmod.Tensor,
              aten.remainder.Tensor, aten.floor_divide.default, aten.clamp_min.Tensor)
    for x in map(awkward, (torch.float32, torch.float64, torch.bfloat16)):
        for name in unary.split():
            yield Call.of(getattr(aten, name).default, x)
        for operator in binary:
            yield Call.of(operator, x[:, None], x)
        for exponent in (0, 1, 2, 3, -1, -2, 2.5):
            yield Call.of(aten.pow.Tensor_Scalar, x, exponent)
        yield Call.of(aten.masked_fill.Scalar, x, x > 0, -math.inf)
        yield Call.of(aten.clamp.default, x, -1, math.nan)


@samples
def overloads_of_tracing():
    x, whole = torch.randn(3, 4), torch.arange(-6, 6).view(3, 4)
    for mode, tensor in itertools.product(("floor", "trunc"), (x, whole)):
        yield Call.of(aten.div.Scalar_mode, tensor, -3, rounding_mode=mode)
    for packet in (aten.ge, aten.gt, aten.le, aten.ne, aten.__lshift__, aten.__rshift__):
        yield Call.of(packet.Scalar, whole, 2)
        yield Call.of(packet.Tensor, whole, whole.T.reshape(3, 4))
    yield Call.of(aten.bitwise_left_shift.Tensor_Scalar, whole, 61)
    yield Call.of(aten.bitwise_right_shift.Tensor_Scalar, whole, 1)
    yield Call.of(aten.remainder.Scalar_Tensor, 7, x)
    yield Call.of(aten.pow.Scalar, 10000, x)
    yield Call.of(aten.clamp_min.default, whole, 0.5)
    yield Call.of(aten.clamp_max.default, x, 0.5)
    yield Call.of(aten.copy.default, x, whole[0])
    yield Call.of(aten.fill.Scalar, x, 0.1)
    yield Call.of(aten.fill.Tensor, whole, torch.tensor(2.5))
    yield Call.of(aten.zero.default, x)
    yield Call.of(aten.as_strided_scatter.default, x.T, torch.randn(2, 3), [2, 3], [1, 4])
    yield Call.of(aten.cat.default, list(torch.randn(300, 2)))
    yield Call.of(aten.reshape.default, x.T, [2, 6])
    yield Call.of(aten._reshape_alias.default, x, [2, 6], [6, 1])
    yield Call.of(aten.view.dtype, x, x.dtype)
    yield Call.of(aten.lift_fresh.default, x)
    yield Call.of(aten.lift_fresh_copy.default, x)
    yield Call.of(aten.unsafe_split_with_sizes.default, x, [1, 2])
    yield Call.of(aten._assert_tensor_metadata.default, x, dtype=x.dtype)


@samples
def functional_batch_norms():
    x, (weight, bias, mean, variance) = torch.randn(3, 5, 2, 4), torch.rand(4, 5)
    operands = (x, weight, bias, mean, variance)
    yield Call.of(aten._native_batch_norm_legit_no_training.default, *operands, 0.1, 1e-5)
    yield Call.of(aten._native_batch_norm_legit_functional.default, *operands, True, 0.1, 1e-5)


@samples
def indexing():
    x, at = torch.randn(5, 3, 4), torch.tensor([4, 0, 4, 1, 2])
    yield Call.of(aten._unsafe_index.Tensor, x, [at, None, at[:1] - 5])
    yield Call.of(aten._unsafe_index_put.default, x, [at], x, True)
    for mask, accumulate in itertools.product(([x > 0], [None, x[0, :, 0] > 0]), (False, True)):
        yield Call.of(aten.index_put.default, x, mask, torch.tensor(2.0), accumulate)
    yield Call.of(aten.index_fill.int_Tensor, x, 0, at - 5, torch.tensor(2.0))
    for reduce in "add", "multiply":
        yield Call.of(aten.scatter.reduce, x[:, 0, 0], 0, at, x[:, 1, 1], reduce=reduce)
        yield Call.of(aten.scatter.value_reduce, x[:, 0, 0], 0, at, 3, reduce=reduce)
    for bag in aten._embedding_bag.default, aten._embedding_bag_forward_only.default:
        yield Call.of(bag, x[:, 0], at, torch.tensor([0, 2, 2]), False, 1)
    yield Call.of(aten.histc.default, awkward(torch.float32), 6, -3, 3)
    for descending in False, True:
        yield Call.of(aten.sort.stable, awkward(torch.float32).repeat(9), stable=True,
                      descending=descending)


@samples
def transposed_convolutions():
    """Filters below, at and above the stride, and pads that cut more than they give."""
    for size, stride, dilation in itertools.product((1, 2, 3, 5), (1, 2, 3, 4), (1, 2, 3)):
        padding = (size + stride + dilation) % 3
        x, weight = (torch.randint(-9, 9, shape).float()  # so that sums are exact
                     for shape in ((2, 4, 6, 5), (4, 3, size, 3)))
        groups = 1 + size % 2
        bias = torch.arange(3.0 * groups) if padding else None
        yield Call.of(aten.convolution.default, x, weight, bias, [stride, 2], [padding, 1],
                      [dilation, 1 + padding], True, [stride - 1, 0], groups)
