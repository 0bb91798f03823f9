"""A backend for torch.compile that builds a CPU kernel for each call of a network.

    model = torch.compile(model, backend="static_kernel")
"""
from static_kernel.recording import record_op_args
from static_kernel.runtime import counts

__all__ = ["counts", "record_op_args"]
