"""Fused attention, in what OpInfo's samples leave out."""
import logging
import re

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention as attend

import static_kernel


def compiled(function):
    torch._dynamo.reset()
    return torch.compile(function, backend="static_kernel", options={"build": False})


@pytest.fixture
def wholly_ours():
    torch.manual_seed(0)
    before = static_kernel.counts()["torch"]
    yield
    assert static_kernel.counts()["torch"] == before


@pytest.mark.parametrize("dtype", (torch.float32, torch.bfloat16))
def test_masks_and_groups(wholly_ours, dtype):
    def attend_all(q, k, v, shown, bias):
        return [attend(q, k, v, enable_gqa=True, **options) for options in (
            {}, {"is_causal": True}, {"attn_mask": shown}, {"attn_mask": bias, "scale": 0.1})]

    shown = torch.rand(2, 1, 20, 170) < 0.5
    shown[0, 0, 3] = False
    inputs = [torch.randn(shape, dtype=dtype) for shape in
              ((2, 4, 20, 24), (2, 2, 170, 24), (2, 2, 170, 24))]
    inputs += [shown, torch.randn(20, 170, dtype=dtype)]
    tolerance = 1e-5 if dtype == torch.float32 else 2e-2
    torch.testing.assert_close(compiled(attend_all)(*inputs), attend_all(*inputs),
                               atol=tolerance, rtol=tolerance)


def test_gradients_follow_from_our_log_sum_exp():
    x = torch.randn(3, 2, 3, 20, 16, requires_grad=True)
    shown = torch.rand(20, 20) < 0.5
    shown[4] = False

    def loss(x):
        return attend(*x.unbind(), attn_mask=shown).square().sum()

    torch.testing.assert_close(torch.autograd.grad(compiled(loss)(x), x),
                               torch.autograd.grad(loss(x), x), atol=1e-4, rtol=1e-4)


def test_slices_repeated_heads_and_joined_heads_cost_no_copy(wholly_ours, caplog):
    def layer(x):
        q, k, v = (part.unflatten(2, (-1, 16)).transpose(1, 2) for part in x.split([96, 32, 32], 2))
        k, v = (part[:, :, None].expand(-1, -1, 3, -1, -1).flatten(1, 2) for part in (k, v))
        return attend(q, k, v, is_causal=True).transpose(1, 2).flatten(2).contiguous()

    x = torch.randn(2, 30, 160)
    with caplog.at_level(logging.DEBUG, "static_kernel"):
        torch.testing.assert_close(compiled(layer)(x), layer(x))
    assert re.findall(r": ([A-Z]\w+)\(", caplog.text) == ["FusedInferAttentionScore"]


def calls_of(caplog, function, *inputs):
    """The types of the calls that it becomes, once its result has been checked."""
    with caplog.at_level(logging.DEBUG, "static_kernel"):
        torch.testing.assert_close(compiled(function)(*inputs), function(*inputs), equal_nan=True)
    return re.findall(r": ([A-Z]\w+)\(", caplog.text)


@pytest.mark.parametrize("queries", (1, 49))
def test_attention_that_is_spelled_out_is_fused_and_keeps_its_nans(wholly_ours, caplog, queries):
    def layer(x, bias):
        q, k, v = x.permute(2, 0, 3, 1, 4)
        scores = q[:, :, :queries] @ k.transpose(2, 3) / 4 + bias
        return (scores.softmax(3) @ v).transpose(1, 2).flatten(2).contiguous()

    x, bias = torch.randn(2, 49, 3, 3, 16), torch.randn(3, queries, 49)
    bias[0, 0] = bias[1, :, 20:] = -torch.inf
    x[1, 48, 2, 1, 5] = torch.nan  # a hidden value
    assert calls_of(caplog, layer, x, bias) == ["FusedInferAttentionScore"]


def test_layers_share_the_shift_that_a_mask_becomes(wholly_ours, caplog):
    def layers(x, shown):
        for _ in range(3):
            x = attend(x, x, x, attn_mask=shown)
        return x

    calls = calls_of(caplog, layers, torch.randn(1, 2, 8, 16), torch.rand(8, 8) < 0.7)
    assert calls.count("SelectV2") == 1


def test_the_angles_of_a_rotary_embedding_need_no_product_or_concatenation(wholly_ours, caplog):
    def angles(frequencies, positions):
        half = (frequencies @ positions).transpose(1, 2)
        both = torch.cat((half, half), -1)
        return both.cos(), both.sin()

    calls = calls_of(caplog, angles, torch.rand(2, 32, 1), torch.rand(2, 1, 3))
    assert not {"BatchMatMulV2", "ConcatD"} & set(calls)
