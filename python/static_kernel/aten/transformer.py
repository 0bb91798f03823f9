"""The fused operator that nn.TransformerEncoderLayer takes in inference."""
import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from static_kernel.aten import aten, decomposes

_PADDING_MASK = 1  # the mask_type of [batch, keys]. The others broadcast to the scores as they are


def _attention(query: Tensor, key: Tensor, value: Tensor, hidden: Tensor | None) -> Any:
    attend = aten._scaled_dot_product_flash_attention_for_cpu
    if hidden is None:
        return attend(query, key, value)[0]

    # A query that sees no key gives 0 in that operator, and NaN in the fused layer.
    bias = torch.zeros_like(hidden, dtype=query.dtype).masked_fill(hidden, -math.inf)
    y = attend(query, key, value, attn_mask=bias)[0]
    return y.masked_fill(hidden.all(-1, keepdim=True), math.nan)


@decomposes(aten._transformer_encoder_layer_fwd.default)
def encoder_layer(x: Tensor, embed_dim: int, num_heads: int, qkv_weight: Tensor, qkv_bias: Tensor,
                  proj_weight: Tensor, proj_bias: Tensor, use_gelu: bool, norm_first: bool,
                  eps: float, norm_weight_1: Tensor, norm_bias_1: Tensor, norm_weight_2: Tensor,
                  norm_bias_2: Tensor, ffn_weight_1: Tensor, ffn_bias_1: Tensor,
                  ffn_weight_2: Tensor, ffn_bias_2: Tensor, mask: Tensor | None = None,
                  mask_type: int | None = None) -> Any:
    if x.is_nested or x.numel() == 0:
        return NotImplemented

    hidden = None if mask is None else mask != 0  # even of floats: this layer adds no mask
    if hidden is not None and mask_type == _PADDING_MASK:
        hidden = hidden[:, None, None]

    def attend(x: Tensor) -> Tensor:
        heads = F.linear(x, qkv_weight, qkv_bias).reshape(*x.shape[:2], 3, num_heads, -1)
        query, key, value = heads.permute(2, 0, 3, 1, 4).unbind()
        y = _attention(query, key, value, hidden)
        return F.linear(y.transpose(1, 2).flatten(2), proj_weight, proj_bias)

    def feed_forward(x: Tensor) -> Tensor:
        x = F.linear(x, ffn_weight_1, ffn_bias_1)
        return F.linear(F.gelu(x) if use_gelu else F.relu(x), ffn_weight_2, ffn_bias_2)

    for block, weight, bias in ((attend, norm_weight_1, norm_bias_1),
                                (feed_forward, norm_weight_2, norm_bias_2)):
        if norm_first:
            x = x + block(F.layer_norm(x, [embed_dim], weight, bias, eps))
        else:
            x = F.layer_norm(x + block(x), [embed_dim], weight, bias, eps)
    return x.contiguous()
