"""A backend for torch.compile that builds a CPU kernel for each call of a network.

    model = torch.compile(model, backend="static_kernel")
"""
from static_kernel.runtime import counts, record_op_args

__all__ = ["counts", "record_op_args"]
