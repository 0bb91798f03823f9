"""Fused attention. Where PyTorch would not fuse it, as with dropout, it arrives as products."""
import math

import torch

from static_kernel.aten import aten, translates
from static_kernel.builder import Builder, Unsupported, Value

WHOLE, CAUSAL = 0, 2  # values of sparse_mode


@translates(aten._scaled_dot_product_flash_attention_for_cpu.default)
def flash_attention(b: Builder, query: Value, key: Value, value: Value, dropout_p: float = 0.0,
                    is_causal: bool = False, *, attn_mask: Value | None = None,
                    scale: float | None = None) -> tuple[Value, Value | None]:
    if dropout_p:
        raise Unsupported("there is no dropout in fused attention")
    batch, heads, queries, depth = query.shape
    if scale is None:
        scale = 1 / math.sqrt(max(depth, 1))

    # Nearly every reader joins the heads of a position, which is then a view.
    result = b.empty((batch, queries, heads, value.shape[3]), query.dtype).transpose(1, 2)
    log_sums = b.empty((batch, heads, queries, 1), torch.float32) if b.is_read(1) else None
    b.call("FusedInferAttentionScore", [query, [key], [value], attn_mask], [result, log_sums],
           num_heads=heads, scale=float(scale), input_layout="BNSD",
           num_key_value_heads=key.shape[1], sparse_mode=CAUSAL if is_causal else WHOLE,
           softmax_lse_flag=log_sums is not None)
    return result, log_sums and log_sums.squeeze(3)
