"""Pooling, padding, resizing and channel norms, in what OpInfo's samples leave out."""
import copy
import itertools

import pytest
import torch
from torch import nn
from torch.nn import functional as F

import static_kernel

LAYOUTS = (torch.contiguous_format, torch.channels_last)


def compiled(function, **more):
    torch._dynamo.reset()
    return torch.compile(function, backend="static_kernel", options={"build": False}, **more)


@pytest.fixture
def wholly_ours():
    torch.manual_seed(0)
    before = static_kernel.counts()["torch"]
    with torch.no_grad():
        yield
    assert static_kernel.counts()["torch"] == before


@pytest.mark.parametrize("layout", LAYOUTS)
def test_resizing_takes_the_pixels_that_pytorch_does(wholly_ours, layout):
    amounts = [{"scale_factor": factor} for factor in (0.3, 1.01, 1.7, 2.01)] + [{"size": (9, 82)}]

    def resize(x):
        return [F.interpolate(x, mode=mode, **amount) for mode, amount
                in itertools.product(("nearest", "nearest-exact", "bilinear"), amounts)]

    x = torch.randn(1, 4, 14, 62).contiguous(memory_format=layout)
    torch.testing.assert_close(compiled(resize)(x), resize(x))


def test_resizing_with_symbolic_sizes_and_gradients():
    def resize(x):
        return F.interpolate(F.interpolate(x, scale_factor=2.0), size=7, mode="bilinear")

    ours = compiled(resize, dynamic=True)
    for size, has_gradient in ((5, False), (6, False), (6, True)):
        x = torch.randn(2, 3, size, 4, requires_grad=has_gradient)
        torch.testing.assert_close(ours(x), resize(x))
    torch.testing.assert_close(*(torch.autograd.grad(f(x).square().sum(), x)
                                 for f in (ours, resize)))


@pytest.mark.parametrize("layout, dtype", [(torch.contiguous_format, torch.bfloat16),
                                           (torch.channels_last, torch.float32)])
def test_layers_in_training_and_inference(wholly_ours, layout, dtype):
    model = nn.Sequential(
        nn.BatchNorm2d(12), nn.ReflectionPad2d((2, -1, 0, 3)), nn.MaxPool2d(3, 2, ceil_mode=True),
        nn.GroupNorm(3, 12), nn.CircularPad2d(1), nn.AvgPool2d(3, 1, 1),
        nn.InstanceNorm2d(12, affine=True, track_running_stats=True), nn.AdaptiveAvgPool2d(3))
    model = model.to(dtype)
    twin = copy.deepcopy(model)
    ours = compiled(twin)
    tolerance = 1e-5 if dtype == torch.float32 else 3e-2
    for is_training in (True, True, False):
        x = torch.randn(2, 12, 13, 10).to(dtype, memory_format=layout)
        twin.train(is_training)
        torch.testing.assert_close((ours(x), twin.state_dict()),
                                   (model.train(is_training)(x), model.state_dict()),
                                   atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_group_norm_of_a_large_mean_is_accurate(wholly_ours, layout):
    x = (1e6 + torch.randn(2, 8, 9, 9)).contiguous(memory_format=layout)
    torch.testing.assert_close(compiled(lambda x: F.group_norm(x, 2))(x),
                               F.group_norm(x.double() - 1e6, 2).float())
