"""The decode step's operators in PyTorch, each in every form that might be its fastest.

A form does only what each call must: views, outputs and packed weights are made beforehand. It
returns the call's outputs, with None for one that PyTorch does not give.
"""
import functools
import importlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Optional

from decode_dumps import EPSILON, Record

torch: Any = importlib.import_module("torch")  # by name, so that type checks pass without it

Tensor = Any
Form = Callable[[], Any]
Forms = Iterator[tuple[str, Form]]

DTYPES = {"float": torch.float32, "bfloat16": torch.bfloat16, "int8": torch.int8,
          "int32": torch.int32, "int64": torch.int64}
POOL_SIZE = 1_000_003  # prime, and longer than any row, so that rows differ and have one maximum


def output(like: Tensor, dtype: object = None) -> Tensor:
    """For `out=`: the first call gives it its shape."""
    return torch.empty(0, dtype=dtype or like.dtype)


def into(function: Callable[..., Any], *arguments: Any) -> tuple[str, Form]:
    return function.__name__, functools.partial(function, *arguments, out=output(arguments[0]))


def copy(view: Tensor, dtype: object = None) -> tuple[str, Form]:
    target = torch.empty(view.shape, dtype=dtype or view.dtype)
    return "copy_", functools.partial(target.copy_, view)


def cast(call: Record, x: Tensor) -> Forms:
    if x.dtype == DTYPES[call["inputs"][0]["dtype"]]:
        yield copy(x, DTYPES[call["outputs"][0]["dtype"]])


def gather(_: Record, x: Tensor, indices: Tensor) -> Forms:
    yield into(torch.index_select, x, 0, indices % len(x))


def columns(call: Record, x: Tensor) -> Forms:
    first, count = (call["inputs"][slot]["const_data"][1] for slot in (1, 2))
    yield copy(x[:, first % x.shape[1]:][:, :count])


def transpose(call: Record, x: Tensor) -> Forms:
    yield copy(x.permute(call["inputs"][1]["const_data"]))


def add(_: Record, x1: Tensor, x2: Tensor) -> Forms:
    yield into(torch.add, x1, x2)


def multiply(_: Record, x1: Tensor, x2: Tensor) -> Forms:
    yield into(torch.mul, x1, x2)


def scale(call: Record, x: Tensor) -> Forms:
    yield into(torch.mul, x, torch.tensor(call["attrs"][0]["value"], dtype=x.dtype))


def reduce_sum(call: Record, x: Tensor) -> Forms:
    yield into(torch.sum, x, call["inputs"][1]["const_data"])


def softmax(_: Record, x: Tensor) -> Forms:
    yield into(torch.softmax, x, -1)


def arg_max(_: Record, x: Tensor) -> Forms:
    values, indices = output(x), output(x, torch.int64)
    yield "max", lambda: torch.max(x, 1, out=(values, indices))[::-1]
    yield "argmax", functools.partial(torch.argmax, x, 1, out=output(indices))


def rms_norm(_: Record, x: Tensor, gamma: Tensor) -> Forms:
    def by_norm() -> tuple[Tensor, Tensor]:
        torch.linalg.vector_norm(x, dim=-1, keepdim=True, out=norm)
        torch.addcmul(epsilon, norm, norm, value=share, out=rstd).rsqrt_()
        return torch.mul(x, rstd, out=y).mul_(gamma), rstd
    y, norm, rstd = output(x), output(x), output(x)
    epsilon, share = torch.tensor(EPSILON, dtype=x.dtype), 1 / len(gamma)
    yield "rms_norm", functools.partial(torch.rms_norm, x, gamma.shape, gamma, EPSILON)
    yield "vector_norm", by_norm


def add_rms_norm(call: Record, x1: Tensor, x2: Tensor, gamma: Tensor) -> Forms:
    def form(normalize: Form) -> tuple[Optional[Tensor], ...]:
        torch.add(x1, x2, out=total)
        result = normalize()
        return (*result, total) if isinstance(result, tuple) else (result, None, total)
    total = torch.empty_like(x1)
    for name, normalize in rms_norm(call, total, gamma):
        yield name, functools.partial(form, normalize)


def rotary(_: Record, x: Tensor, cos: Tensor, sin: Tensor) -> Forms:
    def form() -> Tensor:
        torch.mul(x, cos, out=y)
        y_low.addcmul_(x_high, sin_low, value=-1)
        y_high.addcmul_(x_low, sin_high)
        return y
    y = torch.empty_like(x)
    (x_low, x_high), (y_low, y_high), (sin_low, sin_high) = (t.chunk(2, -1) for t in (x, y, sin))
    yield "addcmul_", form


def swiglu(_: Record, x: Tensor) -> Forms:
    (gate, up), silu = x.chunk(2, -1), torch.nn.functional.silu
    yield "silu", lambda: silu(gate).mul_(up)


def dynamic_quant(_: Record, x: Tensor) -> Forms:
    def form() -> tuple[Tensor, Tensor]:
        torch.amax(torch.abs(x, out=work), -1, keepdim=True, out=scales).div_(limit)
        return y.copy_(torch.div(x, scales, out=work).round_().clamp_max_(127)), scales
    work, scales, y = output(x), output(x), torch.empty_like(x, dtype=torch.int8)
    limit = torch.tensor(127, dtype=x.dtype)
    yield "amax", form


def linear(_: Record, x: Tensor, weight: Tensor) -> Forms:
    yield into(torch.mm, x, weight.t())
    if len(x) == 1:
        yield into(torch.mv, weight, x[0])
    onednn = torch.ops.mkldnn
    if torch.backends.mkldnn.is_available() and (
            x.dtype == torch.float32 or onednn._is_mkldnn_bf16_supported()):
        packed = onednn._reorder_linear_weight(weight, len(x))
        yield "packed oneDNN", functools.partial(onednn._linear_pointwise.default,
                                                 x, packed, None, "none", [], "")


def batched_product(_: Record, x1: Tensor, x2: Tensor) -> Forms:
    yield into(torch.bmm, x1, x2.mT)


def quantized_product(call: Record, x: Tensor, weight: Tensor, scales: Tensor,
                      token_scales: Tensor) -> Forms:
    def scaled(product: Form, *factors: Tensor) -> Form:
        if len(factors) == 1:
            return lambda: product().mul_(factors[0])
        return lambda: torch.mul(product(), factors[0], out=y).mul_(factors[1])
    rows, by_token, y = weight.t().contiguous(), token_scales[:, None], output(scales)
    sums = torch.empty((len(x), len(rows)), dtype=torch.int32)
    for layout, matrix in (("KN", weight), ("NK", rows.t())):
        product: Form = functools.partial(torch._int_mm, x, matrix, out=sums)
        yield f"_int_mm {layout}", scaled(product, scales, by_token)
    # Without integer dot products in the processor, floats are often faster.
    for name, product in linear(call, x.float(), rows * scales[:, None]):
        yield f"float32 {name}", scaled(product, by_token if name != "mv" else token_scales)
    # Its vector loop reads whole groups of 16.
    padding = (0, -x.shape[1] % 16)
    halves, rows = (torch.nn.functional.pad(t, padding) for t in (x.bfloat16(), rows))
    yield "_weight_int8pack_mm", scaled(functools.partial(
        torch._weight_int8pack_mm, halves, rows, scales.bfloat16()), by_token)


OPERATORS: dict[str, Callable[..., Forms]] = {
    "Add": add, "AddRmsNormBias": add_rms_norm, "ArgMaxWithValue": arg_max,
    "BatchMatMulV2": batched_product, "Cast": cast, "DynamicQuant": dynamic_quant,
    "GatherV2": gather, "MatMulV2": linear, "Mul": multiply, "Muls": scale,
    "QuantBatchMatmulV3": quantized_product, "ReduceSum": reduce_sum, "RmsNorm": rms_norm,
    "RotaryPositionEmbedding": rotary, "Slice": columns, "SoftmaxV2": softmax, "SwiGlu": swiglu,
    "Transpose": transpose,
}


@functools.cache
def random_tensor(dtype: str, shape: tuple[int, ...], seed: int) -> Tensor:
    """Repeats a pool of values, as drawing a whole embedding table would take seconds."""
    size, generator = math.prod(shape), torch.Generator().manual_seed(seed)
    drawn = (min(size, POOL_SIZE),)
    if DTYPES[dtype].is_floating_point:
        pool = torch.randn(drawn, generator=generator)
    else:
        pool = torch.randint(*((-127, 128) if dtype == "int8" else (0, 100_000)), drawn,
                             generator=generator)
    return pool.to(DTYPES[dtype]).repeat(math.ceil(size / len(pool)))[:size].view(shape)


@functools.cache
def widened(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.dtype == torch.bfloat16 else tensor


def make_input(record: Record) -> Tensor:
    if "const_data" in record:
        return torch.tensor(record["const_data"], dtype=DTYPES[record["dtype"]])
    return random_tensor(record["dtype"], record["shape"], record["index"])


def make_output(record: Record) -> Tensor:
    return torch.zeros(record["shape"], dtype=DTYPES[record["dtype"]])


def forms(call: Record, tiny: bool = False) -> dict[str, Form]:
    """By name. Tiny ones have at most two elements along each axis, so they cost only overhead."""
    given = [make_input(each) for each in call["inputs"] if each and "const_data" not in each]
    variants = {"": given}
    if given[0].dtype == torch.bfloat16:
        variants = {"bfloat16 ": given, "float32 ": [widened(each) for each in given]}
    found = {}
    for prefix, inputs in variants.items():
        if tiny:
            inputs = [each[(slice(2),) * each.dim()].contiguous() for each in inputs]
        found.update({prefix + name: form
                      for name, form in OPERATORS[call["op_type"]](call, *inputs)})
    return found


def is_close(ours: Tensor, theirs: Tensor) -> bool:
    """To a few roundings of bfloat16, in which some forms keep their intermediate values."""
    first, second = ours.double().flatten(), theirs.double().flatten()
    if ours.is_floating_point():
        slack = 2 ** -5 * (second.abs() + second.abs().mean())
    else:
        slack = 1 if ours.dtype == torch.int8 else 0
    return first.shape == second.shape and bool(((first - second).abs() <= slack).all())


def agree(outputs: Sequence[Tensor], result: Any) -> bool:
    pairs = zip(outputs, result if isinstance(result, tuple) else (result,))
    return all(is_close(ours, theirs) for ours, theirs in pairs if theirs is not None)
