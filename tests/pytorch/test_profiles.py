"""PROFILING_MODE and torch.profiler, on models."""
import csv
import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from backend_support import close, compiled, foreign, fresh  # noqa: F401
from static_kernel.places import module_of
from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(8, 16), nn.Linear(16, 8)

    def forward(self, x):
        x = self.up(x).relu()
        torch._dynamo.graph_break()
        return self.down(x)


class Broken(nn.Module):
    """Two blocks that share their graphs, and so four launches of two graphs."""

    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList([Block(), Block()])

    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return x


def rows(folder, pattern):
    found = []
    for path in sorted(folder.glob(pattern)):
        with open(path) as file:
            found += csv.DictReader(file)
    return found


def test_a_training_run_leaves_whole_files_with_a_step_for_each_call(tmp_path):
    script = """
from static_kernel import record_op_args
model = torch.compile(Broken(), backend="static_kernel", options={"build": False})
loss = compiled(lambda y: y.square().mean())
with record_op_args(os.environ["PROFILING_DIR"] + "/dumps"):
    for _ in range(3):
        loss(model(torch.ones(4, 8))).backward()
"""
    settings = {"PROFILING_MODE": "true", "PROFILING_DIR": str(tmp_path),
                "FP_POINT": "blocks.1", "BP_POINT": "blocks.1.down"}
    result = subprocess.run([sys.executable, "-c", "from test_profiles import *" + script],
                            cwd=os.path.dirname(__file__), env=os.environ | settings,
                            capture_output=True, text=True)
    assert result.returncode == 0 and "libstatic_kernel" not in result.stderr, result.stderr

    tasks, steps = rows(tmp_path, "JOB*/op_summary*"), rows(tmp_path, "JOB*/step_trace*")
    assert [step["Iteration ID"] for step in steps] == ["0", "1", "2"]
    last = [task for task in tasks if task["Infer ID"] == "2"]
    assert len(tasks) == 3 * len(last)
    products = [task for task in last if "MatMul" in task["OP Type"]]
    modules = [task["Op Name"].partition("/")[0] for task in products]
    forward = ["blocks.0.up", "blocks.0.down", "blocks.1.up", "blocks.1.down"]
    assert modules[:4] == forward
    assert list(dict.fromkeys(modules[4:])) == forward[::-1]

    def nanoseconds(cell):
        return int(cell.replace(".", ""))
    final = [task for task in last if "blocks.1.down/" in task["Op Name"]][-1]
    assert steps[2]["FP Start(us)"] == products[2]["Task Start Time(us)"]
    assert nanoseconds(steps[2]["BP End(us)"]) == (
        nanoseconds(final["Task Start Time(us)"]) + nanoseconds(final["Task Duration(us)"]))

    (trace,) = tmp_path.glob("JOB*/trace*")
    path, nested, end = [], [], 0
    for event in json.loads(trace.read_text()):
        if event["ph"] == "B":
            path.append(event["name"])
        elif event["ph"] == "E":
            assert path.pop() == event["name"] and event["ts"] > end
        elif event["ph"] == "X" and event["cat"] != "step":
            end = event["ts"] + event["dur"]  # rounded, as in a viewer
            if "MatMul" in event["cat"]:
                nested.append(".".join(path))
    assert (path, nested) == ([], 3 * modules)

    def answer(*arguments):
        command = ["op_compiler", *arguments, "--json"]
        return json.loads(subprocess.run(command, capture_output=True, cwd=tmp_path).stdout)
    ranking = answer("profile", ".")
    assert (ranking["calls"], ranking["problems"]) == (len(tasks), [])
    drift = answer("drift", "-p", "dumps", "dumps", "--profile", ".")
    assert sum(call["microseconds"] for call in drift["covered"]) == pytest.approx(
        ranking["microseconds"])
    subprocess.run("op_compiler -p dumps -v host --profile . --hot 50 --dry-run".split(),
                   cwd=tmp_path, check=True)  # it fails if no dump matches


def test_segments_make_one_step(tmp_path, monkeypatch):
    monkeypatch.setenv("PROFILING_MODE", "true")
    monkeypatch.setenv("PROFILING_DIR", str(tmp_path))
    function = compiled(lambda x: foreign(x.exp()).tanh(), install_path=tmp_path / "root")
    for _ in range(3):
        function(torch.ones(4, 4))

    # The last step is not on disk yet.
    steps = [int(task["Infer ID"]) for task in rows(tmp_path, "JOB*/op_summary*")]
    assert [step - steps[0] for step in steps] == [0, 0, 1, 1]


def test_op_trace_times_each_kernel_once_and_changes_no_state(tmp_path, monkeypatch):
    def update(count, cache, place, x):
        count.add_(1)
        cache.index_add_(0, place, x)
        return x.exp(), (x + 1).exp().sum(1)

    def states():
        return torch.zeros(3), torch.zeros(5, 8), torch.tensor([4, 1]), torch.ones(2, 8)

    monkeypatch.setenv("PROFILING_MODE", "true")
    monkeypatch.setenv("PROFILING_OPTIONS", "op_trace")
    monkeypatch.setenv("PROFILING_DIR", str(tmp_path))
    function, ours, theirs = compiled(update, install_path=tmp_path / "root"), states(), states()
    for _ in range(2):
        close(function(*ours), update(*theirs))
        close(ours, theirs)

    calls = [row["Benched Call"] for row in rows(tmp_path, "OPPROF_*/*/*/OpBasicInfo.csv")]
    assert len(set(calls)) == len(calls) >= 3
    assert not list(tmp_path.glob("JOB*"))


def test_torch_profiler_sees_each_kernel_within_its_graph():
    model = compiled(nn.Sequential(nn.Linear(256, 512), nn.Softmax(1)))
    x = torch.ones(64, 256)
    expected = model(x)
    with torch.profiler.profile() as profile:
        close(model(x), expected)

    (graph,) = [event for event in profile.events() if event.name == "static_kernel::graph"]
    product, softmax = graph.cpu_children
    assert "MatMul" in product.name and " 0/addmm" in product.name
    assert softmax.name.startswith("static_kernel::Softmax") and " 1/" in softmax.name
    assert product.time_range.start < product.time_range.end <= softmax.time_range.start


@pytest.mark.parametrize("source, path", [
    ("L['self'].layers.0.mlp", "layers.0.mlp"), ("L['self']", ""), ("fn.1", "1"),
    ("L['self']._modules['blocks']._modules['2']", "blocks.2"), ("G['model'].head", "model.head"),
    ("getattr(L['self'].features, '3')", "features.3"), ("L['self'].h[4].fn", "h.4.fn")])
def test_paths_of_modules(source, path):
    stack = {"outer": ("L['self']", nn.Module), "inner": (source, nn.Linear)}
    assert module_of(SimpleNamespace(meta={"nn_module_stack": stack})) == path
