"""Options, frozen weights, dynamic sizes and processes: which program serves a call."""
import gc
import multiprocessing
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import static_kernel
import torch
from backend_support import agrees, close, compiled, counted, fresh, net, programs  # noqa: F401
from static_kernel import kernels, program, roots, segment, specialise
from static_kernel.library import library
from static_kernel.options import parse_options
from torch import nn


@pytest.fixture
def builds(monkeypatch):
    """The `tune` of each build that is asked for. None is made."""
    asked = []
    monkeypatch.setattr(kernels, "build", lambda root, dump, tune, meanwhile: asked.append(tune))
    return asked


@pytest.mark.parametrize("options, mode", [
    ({"frieze": True}, None), ({"freeze": "no"}, None), ({"tune": -1}, None), ({}, "fastest"),
    ({"tune": float("nan")}, None), ({"install_path": 3}, None), ({"install_path": ""}, None)])
def test_bad_options_are_refused_by_name(options, mode):
    with pytest.raises(ValueError, match=mode or next(iter(options))):
        parse_options(options, mode)


def test_tuning_and_not_building(builds, tmp_path):
    for arguments in ({"mode": "max-autotune"}, {"options": {"tune": 2.5}},
                      {"options": {"build": False, "install_path": tmp_path}}):
        torch.compile(lambda x: x.exp(), backend="static_kernel", **arguments)(torch.ones(3))
    assert builds == [True, 2.5]


def test_one_build_serves_all_segments_and_a_failed_one_warns_once(tmp_path, monkeypatch):
    def function(x):
        return torch.linalg.det(x.tanh()).exp()
    with monkeypatch.context() as patch, pytest.warns(RuntimeWarning) as warned:
        patch.setenv("CC", "false")
        for size in (2, 3):
            ours = compiled(function, dynamic=False, build=True, install_path=tmp_path)
            assert agrees(function, torch.randn(size, size), ours=ours).misses == 2
    assert ["build failed" in str(warning.message) for warning in warned].count(True) == 1

    ran = agrees(function, torch.randn(4, 4), ours=ours)
    assert (ran.hits, ran.misses) == (2, 0)


def test_recording_covers_old_and_new_programs(tmp_path):
    old, x = compiled(lambda x: x.exp(), install_path=tmp_path / "old"), torch.ones(3)
    old(x)
    with static_kernel.record_op_args(tmp_path / "dumps"):
        old(x)
        compiled(lambda x: x.tanh(), install_path=tmp_path / "new")(x)
        old(x)
    compiled(lambda x: x.sin(), install_path=tmp_path / "old")(x)
    assert len(list(tmp_path.glob("dumps/*_debug/*.json"))) == 2


def calls_of(ours, model, x):
    with counted() as ran:
        close(ours(x), model(x))
    return ran.calls


@pytest.fixture
def folds(monkeypatch):
    """Like calls_of, but says whether the call folded weights."""
    reasons = []
    for name in ("__init__", "mark_changed"):
        def spy(*arguments, method=getattr(segment.Graph, name)):
            reasons.append(method(*arguments))
        monkeypatch.setattr(segment.Graph, name, spy)

    def call(ours, model, x):
        reasons.clear()
        calls_of(ours, model, x)
        return bool(reasons)
    return call


def test_frozen_weights_are_folded_again_only_when_they_change(programs, folds):  # noqa: F811
    models, x = [net(), net()], torch.randn(5, 24)
    pairs = [(compiled(model, freeze=True), model) for model in models]
    assert [folds(*pair, x) for pair in pairs * 2] == [True, True, False, False]
    assert len(programs) == 1

    first, second = models[0][0], models[0][2]
    for change in (lambda: models[0].load_state_dict(net().state_dict()),
                   lambda: setattr(first.weight, "data", torch.randn(40, 24)),
                   lambda: setattr(second, "weight", nn.Parameter(second.weight.data.mul_(2))),
                   models[0].share_memory):
        assert not folds(*pairs[0], x)
        change()
        assert [folds(*pair, x) for pair in pairs * 2] == [True, False, False, False]
    assert len(programs[0]._instances) == 2


def test_weights_are_folded_during_the_build_and_need_no_kernel(tmp_path, monkeypatch):
    model, x, folded = nn.Linear(24, 40), torch.randn(5, 24), []
    fold = segment.Graph.fold
    monkeypatch.setattr(segment.Graph, "fold", lambda graph: folded.append(fold(graph)))
    ours = compiled(model, freeze=True, build=True, install_path=tmp_path)
    for _ in range(2):
        with counted() as ran:
            close(ours(x), model(x))
        assert (ran.hits, ran.misses, len(folded)) == (1, 0, 1)
        model.weight.mul_(2)
    assert [package.calls for package in roots.own_packages(tmp_path)] == [1]


def test_frozen_weights_go_with_their_module(programs):  # noqa: F811
    model = net()
    compiled(model, freeze=True)(torch.randn(5, 24))
    graph = weakref.ref(next(iter(programs[0]._instances.values())).graphs[0])
    del model
    gc.collect()
    assert graph() is None


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = net()
        self.register_buffer("scale", torch.rand(8))

    def forward(self, x):
        return self.net(x) * self.scale.exp()


def test_a_buffer_that_keeps_changing_is_thawed(programs, folds):  # noqa: F811
    model, x = Scaled(), torch.randn(5, 24)
    ours, folded = compiled(model, freeze=True), []
    for _ in range(program.RESTLESS + 3):
        model.scale.add_(0.1)
        folded.append(folds(ours, model, x))
    assert folded[program.RESTLESS] and not folded[-1]
    assert [len(each._frozen) for each in programs] == [5, 4]


def test_changes_to_inference_tensors_are_seen():
    x, ordinary = torch.randn(5, 24), net()
    with torch.inference_mode():
        for model in (ordinary, net()):
            ours = compiled(model, freeze=True)
            for _ in range(2):
                calls_of(ours, model, x)
                model[0].weight.mul_(2)


def test_passing_sizes_cost_nothing_and_recurring_ones_get_kernels(programs, builds):  # noqa: F811
    model = net()
    ours = compiled(model, dynamic=True, freeze=True, build=True)
    for rows in range(2, 40):
        calls_of(ours, model, torch.randn(rows, 24))
    assert len(programs) == specialise.AT_FIRST_SIGHT

    x = torch.randn(50, 24)
    assert [calls_of(ours, model, x) > 0 for _ in range(4)] == [False, False, True, True]

    for rows in list(range(2, 40)) * 8:
        calls_of(ours, model, torch.randn(rows, 24))
    assert len(programs) == specialise.MOST_PROGRAMS

    assert [calls_of(ours, model, torch.randn(60, 24)) for _ in range(20)][-1] > 0
    assert len(programs) == specialise.MOST_PROGRAMS + 1
    assert len(builds) <= specialise.MOST_BUILDS


def test_arithmetic_on_sizes():
    def function(x, n, factor):
        rows = x.shape[0]
        y = torch.cat([x, x])[rows // 2:].reshape(-1) * n / rows
        return y[:n] * factor, rows * n
    ours = compiled(function, dynamic=True)
    for rows, n, factor in ((4, 3, 0.5), (7, 3, 1.5), (7, 5, 2.5)):
        assert agrees(function, torch.randn(rows, 6)[:, :3], n, factor, ours=ours).calls


def test_threads_and_fork():
    model, inputs = net(), [torch.randn(300, 24) for _ in range(4)]
    ours, wanted = compiled(model, freeze=True), [model(x) for x in inputs]
    close(ours(inputs[0]), wanted[0])
    wanted = [ours(x).tolist() for x in inputs]

    def serve(place):
        with torch.no_grad():
            assert all(ours(inputs[place]).tolist() == wanted[place] for _ in range(20))
    with ThreadPoolExecutor(4) as pool:
        served = [pool.submit(serve, place) for place in range(4)]
        for each in served:
            each.result()
    child = multiprocessing.get_context("fork").Process(target=serve, args=(1,))
    child.start()
    child.join()
    assert child.exitcode == 0


def test_the_number_of_threads_follows_pytorch(monkeypatch):
    told = []
    monkeypatch.setattr(library(), "sk_graph_set_threads", lambda graph, count: told.append(count))
    ours, before = compiled(lambda x: x.exp()), torch.get_num_threads()
    try:
        for threads in (1, 1, 2):
            torch.set_num_threads(threads)
            ours(torch.ones(3))
        assert told == [1, 2]
    finally:
        torch.set_num_threads(before)
