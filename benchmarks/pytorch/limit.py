"""The least time that this machine needs for a network."""
import functools
import tempfile
from pathlib import Path

from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from common import C_COMPILER, HERE, run

from .models import Network, Step


@functools.cache
def peaks(threads: int) -> tuple[float, float]:
    """Floating-point operations, and bytes read from main memory, in a second."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "peaks")
        run([*C_COMPILER, "-O2", "-march=native", "-ffp-contract=fast", "-pthread",
             HERE / "peaks.c", "-o", program])
        arithmetic, memory = map(float, run([program, threads]).output.split())
    return arithmetic, memory


def weight_bytes(network: Network) -> int:
    """Of products and convolutions. Tables are only read in part, and are not packed."""
    return sum(layer.weight.nbytes for layer in network.module.modules()
               if isinstance(layer, (nn.Linear, nn.Conv2d)))


def least_seconds(network: Network, threads: int) -> float:
    """For its products and direct convolutions; or in decoding for its weights, if that is more."""
    with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
        network.module(*network.inputs)

    arithmetic, memory = peaks(threads)
    streamed = weight_bytes(network) if isinstance(network.module, Step) else 0
    return max(float(counter.get_total_flops()) / arithmetic, streamed / memory)
