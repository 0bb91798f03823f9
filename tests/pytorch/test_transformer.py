"""torch.nn's own encoder layer, which is one fused operator in inference."""
import pytest
import torch
from torch import nn

from backend_support import close, compiled, counted, fresh  # noqa: F401

PADDING = torch.arange(5) >= torch.tensor([[5], [3]])
CAUSAL = torch.ones(5, 5, dtype=torch.bool).triu(1)


@pytest.mark.parametrize("norm_first, activation, masks", [
    (False, "relu", (None, None)),
    (True, "gelu", (None, PADDING)),
    (False, "gelu", (CAUSAL, PADDING.flip(1)))])  # in which two queries see no key
def test_encoder_layer(norm_first, activation, masks):
    layer = nn.TransformerEncoderLayer(16, 2, 24, activation=activation, batch_first=True,
                                       norm_first=norm_first).eval()
    for parameter in layer.parameters():
        parameter.add_(0.1 * torch.randn_like(parameter))

    x = torch.randn(5, 2, 16).transpose(0, 1)
    with counted() as ran:
        close(compiled(layer)(x, *masks), layer(x, *masks), equal_nan=True)
    assert ran.torch == {}
