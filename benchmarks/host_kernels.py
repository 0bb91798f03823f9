"""The arrays that benchmarks hand to host kernels."""
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


def aligned(values: Array) -> Array:
    """A copy that starts on a cache line, as frameworks' tensors do."""
    memory = np.empty(values.nbytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    copy = memory[start:start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy
