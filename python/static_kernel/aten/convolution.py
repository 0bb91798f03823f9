"""Convolutions in one and two dimensions."""
from collections.abc import Sequence

from static_kernel.aten import aten, translates
from static_kernel.builder import Builder, Unsupported, Value


def _pair(values: Sequence[int], dims: int, neutral: int) -> list[int]:
    """For rows and columns. One value stands for all, and a single dimension is the columns."""
    spread = list(values) * dims if len(values) == 1 else list(values)
    return [neutral] * (2 - dims) + spread


def _image(x: Value) -> Value:
    return x if x.ndim == 4 else x.unsqueeze(2)


@translates(aten.convolution.default)
def convolution(b: Builder, x: Value, weight: Value, bias: Value | None, stride: Sequence[int],
                padding: Sequence[int], dilation: Sequence[int], transposed: bool,
                output_padding: Sequence[int], groups: int) -> Value:
    dims = weight.ndim - 2
    if transposed or dims > 2 or x.ndim != weight.ndim:
        raise Unsupported("a transposed, unbatched or three-dimensional convolution")

    y = b.output()
    rows, columns = _pair(padding, dims, 0)
    b.call("Conv2D", [_image(x), _image(weight), bias, None], [_image(y)],
           strides=[1, 1, *_pair(stride, dims, 1)], pads=[rows, rows, columns, columns],
           dilations=[1, 1, *_pair(dilation, dims, 1)], groups=groups, data_format="NCHW")
    return y
