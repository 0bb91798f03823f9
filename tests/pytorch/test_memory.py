"""Views, aliases and mutation: what the caller sees of memory is what eager PyTorch shows."""
import random

import pytest
import torch
from backend_support import agrees, close, compiled, counted, foreign, fresh, programs  # noqa: F401
from static_kernel.value import Value


def test_a_view_exists_just_when_pytorch_has_one():
    draw = random.Random(0)
    for _ in range(1000):
        x = torch.arange(720).view(draw.choice([(2, 3, 4, 30), (6, 1, 120), (720,), (4, 6, 5, 6)]))
        x = x.permute(draw.sample(range(x.ndim), x.ndim)) if draw.random() < 0.5 else x
        x = x[..., ::draw.choice([1, 1, 2])].expand(draw.choice([1, 1, 2]), *[-1] * x.ndim)
        shape, left = [], x.numel()
        for _ in range(draw.randrange(4)):
            shape.append(draw.choice([n for n in range(1, 13) if left % n == 0]))
            left //= shape[-1]
        shape.insert(draw.randrange(len(shape) + 1), left)

        ours = Value(0, x.dtype, tuple(x.shape), x.stride()).view(shape)
        theirs = x.reshape(shape)
        assert (ours is not None) == (theirs.data_ptr() == x.data_ptr())
        assert ours is None or torch.equal(x.as_strided(ours.shape, ours.stride), theirs)


def test_inputs_of_any_layout_are_read_in_place():
    def function(turned, spaced, repeated, single, empty):
        return turned * spaced + repeated * single, empty * 2, empty.sum(0) + single
    storage, ours = torch.randn(200), compiled(function)
    for start in (0, 3):
        rest = storage[start:]
        ran = agrees(function, rest[:24].view(6, 4).t(), rest[:96].view(4, 24)[:, ::4],
                     rest[:6].expand(4, 6), rest[7], rest[:0].view(0, 3), ours=ours)
        assert ran.calls and not ran.torch


def test_outputs_have_pytorchs_strides_and_aliases():
    def function(x):
        y = x.permute(0, 3, 1, 2) * 2
        return y, y, y[1], x[:, 1], x.clone(), (x + 1).view(6, -1).t(), (x - 1)[:1].expand(x.shape)
    x = torch.randn(2, 3, 4, 5)
    ours = compiled(function)
    agrees(function, x, ours=ours)

    y, again, part, of_input, cloned, *_ = ours(x)
    assert y is again and part.data_ptr() == y[1].data_ptr()
    assert of_input.data_ptr() == x[:, 1].data_ptr() and cloned.data_ptr() != x.data_ptr()


def test_results_are_the_callers_to_keep():
    def function(x):
        return x * 2, x * 2, torch.tensor([1.0, 2.0])
    ours = compiled(function, freeze=True)
    first = ours(torch.ones(2))
    first[1].zero_()
    first[2].zero_()
    close(ours(torch.zeros(2)), function(torch.zeros(2)))
    close(first[0], torch.full((2,), 2.0))


def test_old_values_survive_a_mutation():
    def swap(a, b):
        old = a.clone()
        a.copy_(b)
        b.copy_(old)
        return old, a[0]

    def around_pytorch(a, b):
        late = a + foreign(foreign(b) * 2)
        a.add_(1)
        return late

    def transposed(a, b):
        a.copy_(a.t().clone())
        b[1:].mul_(a[:-1])
        return b
    for function in (swap, around_pytorch, transposed):
        assert agrees(function, torch.randn(4, 4), torch.randn(4, 4).t()).calls


def test_a_mutation_is_marked():
    x, y, ours = torch.ones(3), torch.full((3,), 2.0), compiled(lambda y, x: x.mul_(y).sum())
    for wanted in (2, 4):
        before = x._version
        ours(y, x)
        assert x._version > before and y._version == 0 and x.tolist() == [wanted] * 3


@pytest.mark.parametrize("returned", [False, True])
def test_a_cache_is_not_copied(programs, returned):  # noqa: F811
    def step(keys, values, at, x):
        keys.index_copy_(0, at, x * 2)
        values.index_copy_(0, at, x * 3)
        result = (x @ keys.t()) @ values
        return (result, keys) if returned else result
    agrees(step, torch.randn(64, 8), torch.randn(64, 8), torch.tensor([5]), torch.randn(1, 8))
    (graph,) = programs[0]._latest.graphs
    assert "TensorMove" not in graph.text() and "2048 bytes at" not in graph.text()


@pytest.mark.parametrize("starts", [(8, 8, 2, 2, 0, 8), (2, 1, 8, 2)])
def test_arguments_may_overlap_otherwise_at_each_call(starts):
    def function(a, b):
        a.add_(1)
        return a * b
    ours, x, y = compiled(function), torch.arange(16.0), torch.arange(16.0)
    for call, start in enumerate(starts):
        with counted() as ran:
            got = ours(x[:4], x[start:start + 4])
        close((got, x), (function(y[:4], y[start:start + 4]), y))
        assert ran.calls or call > 0


def test_one_tensor_may_be_two_arguments():
    def function(a, b):
        a.mul_(2)
        return a + b
    x, ours = torch.randn(4), compiled(function)
    for other in (torch.randn(4), x):
        agrees(function, x, other, ours=ours)
