"""Graphs of which PyTorch runs a part, and graphs under autograd and autocast."""
import copy

import pytest
import torch
from backend_support import (agrees, close, compiled, counted, foreign, fresh,  # noqa: F401
                             net, programs)
from static_kernel.aten import ROWS, aten
from static_kernel.builder import Unsupported
from torch import nn


def test_independent_operators_share_one_break(programs, monkeypatch):  # noqa: F811
    def function(x):
        return sum((x * n).sin().tanh().sin() for n in (3, 4, 5)) + x.exp()
    monkeypatch.delitem(ROWS, aten.sin.default)
    assert agrees(function, torch.randn(3, 4)).torch == {"aten.sin.default": 6}
    assert len(programs[0].plan.segments) == 3


def test_a_refused_row_leaves_no_call(monkeypatch):
    def gives_up(b, x):
        b.call("Exp", [x], [b.output()])
        raise Unsupported

    def is_refused(b, x):
        b.call("NoSuchOperator", [x], [b.output()])
    monkeypatch.setitem(ROWS, aten.sin.default, gives_up)
    monkeypatch.setitem(ROWS, aten.cos.default, is_refused)
    ran = agrees(lambda x: x.sin().cos(), torch.randn(5))
    assert (ran.calls, ran.torch) == (0, {"aten.sin.default": 1, "aten.cos.default": 1})


def test_random_operators_draw_what_eager_draws():
    def function(x):
        late = torch.rand_like(foreign(x * 2) * 2)
        return late + torch.randn(3, 9) * nn.functional.dropout(x, 0.5) + torch.rand(9)
    x, ours = torch.randn(9), compiled(function)
    results = []
    for each in (ours, function):
        torch.manual_seed(1)
        results.append([each(x), each(x)])
    close(*results)


def test_complex_and_other_devices():
    def function(x, elsewhere):
        spectrum = torch.fft.rfft(x * 2)
        return torch.view_as_real(spectrum * spectrum.conj()) + 1, spectrum.imag * 2, elsewhere * 2
    ran = agrees(function, torch.randn(3, 8), torch.empty(3, device="meta"))
    assert ran.calls and ran.torch["aten._fft_r2c.default"] == 1


def test_shapes_and_numbers_that_depend_on_data():
    def function(x):
        chosen = x[x * 2 > 0]
        return chosen * 2, chosen.sum() + x * chosen.shape[0], x + (x > 1).sum().item()
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True,
                                    capture_scalar_outputs=True):
        ours = compiled(function)
        for _ in range(3):
            assert agrees(function, torch.randn(9), ours=ours).calls


def test_a_higher_order_operator():
    def function(x):
        return torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos(), (x * 2,)) + 1
    ours = compiled(function)
    for sign in (1, -1):
        assert agrees(function, sign * torch.rand(4), ours=ours).torch == {"higher_order.cond": 1}


def test_a_bad_index_raises_and_the_next_call_works():
    table = nn.Embedding(4, 8)
    ours = compiled(table)
    with pytest.raises(IndexError, match="embedding"):
        ours(torch.tensor([4]))
    close(ours(torch.tensor([3])), table.weight[3:])


@pytest.mark.parametrize("dynamic, freeze", [(False, True), (True, False)])
def test_training(dynamic, freeze):
    model = nn.Sequential(net(), nn.BatchNorm1d(8)).train()
    twin, ours = copy.deepcopy(model), compiled(model, dynamic, freeze=freeze)
    for rows in (5, 7, 5) if dynamic else (5,) * 6:
        x, slope = torch.randn(rows, 24), torch.randn(8, rows).t()
        for each in (ours, twin):
            with torch.enable_grad():
                first, second = each(x), each(x * 2)
                with counted() as ran:
                    (first * second).backward(slope)
            assert ran.calls or each is twin
            for parameter in each.parameters():
                parameter.sub_(parameter.grad, alpha=0.01)
                parameter.grad = None
        close(model.state_dict(), twin.state_dict())


def test_autocast():
    model, x = net(), torch.randn(5, 24)
    ours = compiled(model, freeze=True)
    with torch.autocast("cpu"), counted() as ran:
        close(ours(x), model(x), rtol=2e-2, atol=2e-2)
    assert ran.calls and not ran.torch
    close(ours(x), model(x))


def test_a_change_of_grad_mode_inside():
    def function(x):
        with torch.no_grad():
            return foreign(x) * 2, torch.linalg.det(x)
    with torch.enable_grad():
        results = compiled(function)(torch.randn(3, 3, requires_grad=True))
        assert torch.is_grad_enabled() and not any(each.requires_grad for each in results)


def test_calls_lead_back_to_their_modules(programs):  # noqa: F811
    model = net()
    compiled(lambda x: model(x))(torch.randn(5, 24))
    nodes = {node.name: node for node in programs[0].module.graph.nodes}
    (segment,) = programs[0].plan.segments
    origins = [nodes[call.described.name.decode()].meta for call in segment.calls]
    assert all("stack_trace" in meta for meta in origins)
    assert {nn.Linear, nn.Tanh} <= {kind for meta in origins
                                    for _, kind in meta["nn_module_stack"].values()}
