"""A backend for torch.compile that builds a CPU kernel for each call of a network.

    model = torch.compile(model, backend="static_kernel")

A graph passes through these modules in turn:

    backend, overlap            AOTAutograd, and the check of mutated inputs
    specialise, sizes           choose the program for a call's sizes, and make them concrete
    translate, builder, aten/   each node becomes calls by its row, or stays on PyTorch
    schedule, plan              cut the calls into segments, and write the function that runs them
    program, segment, launcher  prepare and launch each segment's graph, and watch frozen weights
    tracing, places             tell profilers each launch's step and modules
    kernels, roots              build and install the kernels that are missing

Fusion, layouts and memory are the runtime's. `config` makes a backend as TorchAir does, and dumps/
has the tensor dumps that it can ask for.
"""
from static_kernel.config import CompilerConfig, get_backend, set_fx_dump_config, set_ge_dump_config
from static_kernel.recording import record_op_args
from static_kernel.runtime import counts

__all__ = ["CompilerConfig", "counts", "get_backend", "record_op_args", "set_fx_dump_config",
           "set_ge_dump_config"]
