"""Tensor dumps, with the settings and folders that msProbe has on Ascend.

`session` decides which of them watch a graph: `ge` and `kernel` dump the kernels as they are
launched, and `fx` the nodes as PyTorch computes them.
"""
