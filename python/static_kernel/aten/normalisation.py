"""Softmax and layer norm."""
from static_kernel.aten import aten, translates
from static_kernel.builder import Builder, Unsupported, Value


def normalise(b: Builder, type: str, x: Value, dim: int) -> Value:
    rows = x if x.ndim else x.unsqueeze(0)
    y = b.empty(rows.shape, b.result.dtype)
    b.call(type, [rows], [y], axes=[dim % rows.ndim])
    return b.reshape(y, x.shape)


@translates(aten._softmax.default)
def softmax(b: Builder, x: Value, dim: int, half_to_float: bool) -> Value:
    return normalise(b, "SoftmaxV2", x, dim)


@translates(aten._log_softmax.default)
def log_softmax(b: Builder, x: Value, dim: int, half_to_float: bool) -> Value:
    return normalise(b, "LogSoftmaxV2", x, dim)


@translates(aten.native_layer_norm.default)
def layer_norm(b: Builder, x: Value, normalized_shape: list[int], weight: Value | None,
               bias: Value | None, eps: float) -> tuple[Value | None, ...]:
    if 0 in normalized_shape:
        raise Unsupported("its rows are empty")
    results = (b.output(0), *(b.output(i) if b.is_read(i) else None for i in (1, 2)))
    b.call("LayerNormV3", [x, weight, bias], list(results),
           begin_norm_axis=x.ndim - len(normalized_shape), begin_params_axis=0, epsilon=float(eps))
    return results
