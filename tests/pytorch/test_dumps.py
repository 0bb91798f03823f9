"""GE, FX and kernel-level dumps: their settings, folders and contents."""
import copy
import json
import os
import re
from collections import Counter

import numpy
import pytest
import torch
from backend_support import agrees, close, compiled, counted, foreign, fresh, net  # noqa: F401
from static_kernel import CompilerConfig, get_backend, set_fx_dump_config, set_ge_dump_config
from static_kernel.dumps import session
from torch import nn

GE = "msprobe_ge_dump/worldsize1_global_rank0/*/0"
FX = "msprobe_fx_dump/worldsize1_global_rank0"


@pytest.fixture(autouse=True)
def said_at_exit(monkeypatch, capsys):
    """Calls what was registered to run at exit, and gives the lines that it says."""
    calls = []
    monkeypatch.setattr(session, "atexit", type("", (), {"register": lambda *c: calls.append(c)}))

    def lines():
        capsys.readouterr()
        for function, *arguments in calls:
            function(*arguments)
        return capsys.readouterr().err.splitlines()
    return lines


def unbuilt(**options):
    return CompilerConfig(build=False, **options)


def with_config(model, config, **arguments):
    return torch.compile(model, backend=get_backend(compiler_config=config), **arguments)


def last_output(file, like):
    """The payloads end a kernel's dump, with the outputs last."""
    payload = bytearray(file.read_bytes()[-like.nbytes:])
    return torch.frombuffer(payload, dtype=like.dtype).view(like.shape)


def loaded(folder, pattern):
    (file,) = folder.glob(pattern)
    return torch.from_numpy(numpy.load(file))


class Broken(nn.Module):
    """Two graphs, of which the second has two segments."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(24, 8), nn.Linear(8, 8)

    def forward(self, x):
        x = self.first(x)
        torch._dynamo.graph_break()
        return self.second(foreign(x.exp())).relu()


def test_a_token_is_a_call_of_the_model_through_graphs_and_segments(tmp_path, said_at_exit):
    config = set_ge_dump_config(tmp_path, "output", dump_token="1|7-9",
                                compiler_config=unbuilt(freeze=True))
    model = with_config(Broken(), config)
    results = [model(torch.randn(5, 24)) for _ in range(3)]

    files = sorted(tmp_path.glob(f"{GE}/*/1/*/*"))
    assert [(*file.parts[-4:-1], file.name.split(".")[-2]) for file in files] == [
        ("graph_0", "1", "1", "0"), ("graph_1", "1", "1", "0"), ("graph_1", "1", "1", "1")]
    assert torch.equal(last_output(files[-1], results[1]), results[1])
    assert files[-1].stat().st_size < 2 * results[1].nbytes

    (before,), (after,) = (tmp_path.glob(f"*/dynamo_{stage}_graph_1_rank_0_pid_{os.getpid()}_*.txt")
                           for stage in ("original", "optimized"))
    assert "addmm+relu" in after.read_text() and "addmm+relu" not in before.read_text()
    assert "foreign" in after.read_text()
    (line,) = said_at_exit()
    assert "dump_token 7-9 matched no call" in line


def test_filters_ranks_and_what_matches_nothing(tmp_path, monkeypatch, said_at_exit):
    for name, value in ("RANK", "3"), ("WORLD_SIZE", "4"), ("LOCAL_RANK", "1"):
        monkeypatch.setenv(name, value)
    config = set_ge_dump_config(tmp_path, dump_layer=["2", "typo*"], compiler_config=unbuilt())
    assert set_fx_dump_config(tmp_path, ["aten.tanh", "addmm_1", "lost"], config) is config
    with_config(net(), config)(torch.randn(5, 24))
    get_backend(compiler_config=config)

    kernels = tmp_path.glob("msprobe_ge_dump/worldsize4_global_rank3/*/1/graph_0/1/0/*")
    assert [file.name.split(".")[1] for file in kernels] == ["addmm_1"]
    nodes = tmp_path.glob("msprobe_fx_dump/worldsize4_global_rank3/*/0/*")
    assert {file.name.split("-")[0] for file in nodes} == {"tanh", "addmm_1"}
    assert sorted(said_at_exit()) == [
        "static_kernel: dump_layer 'typo*' matched nothing",
        "static_kernel: no graph ran on a backend that was set to dump tensors",
        "static_kernel: op_list 'lost' matched nothing"]


def test_both_dumps_mutate_and_draw_only_once(tmp_path):
    def step(cache, x):
        cache.add_(torch.cat([x, x]).t() + torch.rand(4, 6).bfloat16())
        return cache * 2
    ours, x = torch.ones(4, 6).bfloat16(), torch.randn(3, 4).bfloat16()
    theirs, config = ours.clone(), set_fx_dump_config(tmp_path, compiler_config=unbuilt())
    both = with_config(step, set_ge_dump_config(tmp_path, compiler_config=config))
    both(ours.clone(), x)

    torch.manual_seed(1)
    got = both(ours, x), ours, torch.rand(1)
    torch.manual_seed(1)
    wanted = step(theirs, x), theirs, torch.rand(1)
    close(got, wanted, rtol=2e-2, atol=2e-2)
    assert ours._version == 1

    (folder,) = tmp_path.glob(f"{FX}/*/1")
    assert torch.equal(loaded(folder, "mul-aten.mul.Tensor.OUTPUT.0.*"), wanted[0].float())
    assert torch.equal(loaded(folder, "cat-*.INPUT.0.1.*"), x.float())
    assert torch.equal(loaded(folder, "copy_-*.INPUT.0.*"), torch.ones(4, 6))
    assert all(numpy.load(file).flags.c_contiguous for file in folder.glob("*.npy"))
    assert list(tmp_path.glob(f"{GE}/graph_0/1/1/*"))


def test_an_fx_dump_alone_launches_nothing_and_has_the_backward_graph(tmp_path):
    model = nn.Linear(4, 3)
    with torch.enable_grad(), counted() as ran:
        with_config(model, set_fx_dump_config(tmp_path))(torch.randn(5, 4)).sum().backward()
    assert ran.calls == 0
    bias = loaded(tmp_path, f"{FX}/*graph_0_backward*/0/sum_1-*.OUTPUT.0.*")
    assert torch.equal(bias.flatten(), model.bias.grad)


def test_each_set_of_sizes_is_a_model_and_a_call_without_kernels_is_said(tmp_path):
    config = set_ge_dump_config(tmp_path, compiler_config=unbuilt())
    function = with_config(lambda x: x.exp(), config, dynamic=True)
    for size in 2, 3, 2, 4, 5:
        function(torch.randn(size))
    with pytest.warns(RuntimeWarning, match="graph_0 runs on PyTorch in call 5"):
        function(torch.randn(6))
    assert sorted(file.parts[-3:-1] for file in tmp_path.glob(f"{GE}/graph_0/*/*/*")) == [
        ("1", "0"), ("1", "2"), ("2", "1"), ("3", "3"), ("4", "4")]


def test_passes_are_switched_off_without_a_dump(tmp_path):
    (file := tmp_path / "off.json").write_text('{"Switch": {"UBFusion": {"ALL": "off"}}}')
    calls = []
    for options in {}, {"fusion_switch_file": file}, {"disable_passes": ["FuseNeighbours"]}:
        with counted() as ran:
            with_config(lambda x: x.exp().sin(), unbuilt(**options))(torch.ones(3))
            compiled(lambda x: x.exp().sin(), **options)(torch.ones(3))
        calls.append(ran.calls)
    assert calls == [2, 4, 4]
    assert list(tmp_path.iterdir()) == [file]


def test_with_all_passes_off_a_result_is_copied_only_if_it_must_be(tmp_path):
    def results(x):
        y = x.exp()
        return y, y.clone(), foreign(y).sum(0), y.cos().view(-1), x.t() + 1, x.clone(), x[:0] * 2

    (file := tmp_path / "off.json").write_text(
        '{"Switch": {"GraphFusion": {"ALL": "off"}, "UBFusion": {"ALL": "off"}}}')
    x, ours = torch.randn(3, 4), compiled(results, fusion_switch_file=file)
    agrees(results, x, ours=ours)
    assert len({tensor.data_ptr() for tensor in (x, *ours(x))}) == 8

    def chain(x):
        return (x * 2 + 1).relu().exp()
    assert agrees(chain, x, ours=compiled(chain, fusion_switch_file=file)).calls == 4


@pytest.mark.parametrize("attempt, cause", [
    (lambda: set_ge_dump_config(dump_mode="both"), "dump_mode is input, output or all"),
    (lambda: set_ge_dump_config(dump_token=[-1]), "dump_token takes numbers"),
    (lambda: set_ge_dump_config(dump_token="3-1"), "dump_token takes numbers"),
    (lambda: set_ge_dump_config(dump_token=[1.5]), "cannot hold 1.5"),
    (lambda: set_ge_dump_config(dump_path=f"{__file__}/x"), "is not a folder"),
    (lambda: set_ge_dump_config(fusion_switch_file="absent.json"), "absent.json: No such"),
    (lambda: set_ge_dump_config(fusion_switch_file=__file__), "test_dumps.py"),
    (lambda: set_fx_dump_config(dump_path=None), "dump_path is the path"),
    (lambda: set_fx_dump_config(op_list=[torch.relu]), "op_list is a list"),
    (lambda: set_fx_dump_config(compiler_config={}), "is a static_kernel.CompilerConfig"),
    (lambda: get_backend(compiler_config=unbuilt(disable_passes=["winograd"])), "are .*Winograd"),
    (lambda: get_backend(compiler_config=unbuilt(disable_passes=3)), "list of names"),
    (lambda: get_backend(compiler_config=unbuilt(freeze="yes")), "True or False"),
    (lambda: setattr(unbuilt(), "frozen", True), "frozen")])
def test_bad_settings_are_refused(attempt, cause):
    with pytest.raises((ValueError, TypeError, AttributeError), match=cause):
        attempt()


@pytest.fixture
def configure(tmp_path, monkeypatch):
    def write(**settings):
        file = tmp_path / "config.json"
        file.write_text(json.dumps({"dump_path": str(tmp_path / "out")} | settings))
        monkeypatch.setenv("STATIC_KERNEL_DUMP_CONFIG", str(file))
    return write


def test_apis_are_numbered_through_a_step(tmp_path, configure, capsys, said_at_exit):
    """The layers share a graph, so one kernel is a different call of the API each time."""
    class Layer(nn.Linear):
        def forward(self, x):
            return super().forward(x.view(5, 8))

    configure(step=[1], tensor={"data_mode": ["output", "forward", "backward"], "list": [
        "Functional.linear.1.forward", "Functional.linear.0.backward", "Tensor.view.1.forward",
        "Functional.linear.3.forward"]})
    model = nn.Sequential(*(Layer(8, 8, bias=False) for _ in range(3)))
    eager, x = copy.deepcopy(model), torch.randn(5, 8, requires_grad=True)
    for layer in model:
        layer.compile(backend="static_kernel", options={"build": False})
    with torch.enable_grad():
        for _ in range(3):
            x.grad = None
            model(x).sum().backward()

    assert sorted(capsys.readouterr().out.splitlines()) == [
        "The kernel data of Functional.linear.0.backward is dumped successfully.",
        "The kernel data of Functional.linear.1.forward is dumped successfully.",
        "The kernel dump does not support the Tensor.view.1.forward API."]
    (step,) = (tmp_path / "out").iterdir()
    assert step.name == "step1"
    assert json.loads((step / "kernel_config_0.json").read_text())["dump"]["dump_op_switch"] == "on"
    first, *backward = sorted(step.glob("*/0/*"), key=lambda file: file.suffix)
    close(last_output(first, x), eager[:2](x))
    assert len(backward) == 2
    assert any(torch.equal(last_output(file, x), x.grad) for file in backward)
    (line,) = said_at_exit()
    assert "list 'Functional.linear.3.forward' matched nothing" in line


def test_the_names_of_apis_and_one_direction(configure, capsys):
    configure(list="Tensor.* Torch.* Functional.*", data_mode=["backward"])
    with torch.enable_grad():
        function = compiled(lambda x: torch.exp(2 * nn.functional.gelu(x) + x).sum() + 1)
        function(torch.randn(3, requires_grad=True)).backward()
    assert Counter(re.findall(r"\S+ward", capsys.readouterr().out)) == Counter(
        f"{name}.backward" for name in ("Functional.gelu.0", "Tensor.__rmul__.0", "Torch.exp.0",
                                        "Tensor.__add__.0", "Tensor.sum.0", "Tensor.__add__.1"))


def test_a_backward_run_has_the_step_of_its_forward_one(tmp_path, configure, said_at_exit):
    configure(step=[0], rank=[0, 5], data_mode=["output", "backward"])
    model, x = compiled(lambda x: x.sin()), torch.randn(8, requires_grad=True)
    with torch.enable_grad():
        first, _ = model(x), model(x * 2)
        first.sum().backward()
    (file,) = tmp_path.glob("out/*/*/0/*")
    assert file.parts[-4] == "step0"
    close(last_output(file, x), x.cos())
    assert said_at_exit() == ["static_kernel: STATIC_KERNEL_DUMP_CONFIG: no process has the rank 5"]


@pytest.mark.parametrize("settings, cause", [
    ({"level": "L1"}, 'only the level "L2"'), ({"data_mode": ["both"]}, "data_mode takes"),
    ({"step": [{}]}, "step is a list"), ({"dump_path": ""}, "there is no dump_path")])
def test_a_bad_configuration_is_refused(configure, settings, cause):
    configure(**settings)
    with pytest.raises(Exception, match=f"config.json: {cause}"):
        compiled(lambda x: x + 1)(torch.ones(1))
