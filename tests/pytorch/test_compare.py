"""`op_compiler compare` of a GE dump with an FX dump."""
import inspect
import itertools
import json
import random
import shutil
import subprocess

import pytest
import static_kernel
import torch
from static_kernel import kernels, roots
from static_kernel.dumps.elements import join, numbering
from torch import nn
from torch.nn import functional

from backend_support import counted, foreign, fresh  # noqa: F401

EXACT = "--max-absolute=1e-4"  # which elements that are paired wrongly would not pass


def dumping(model, folder, op_list=None, **options):
    config = static_kernel.CompilerConfig(build=False, **options)
    static_kernel.set_ge_dump_config(folder, compiler_config=config)
    static_kernel.set_fx_dump_config(folder, op_list, compiler_config=config)
    return torch.compile(model, backend=static_kernel.get_backend(compiler_config=config))


def compare(folder, *options, trees=("ge", "fx")):
    paths = [folder / f"msprobe_{tree}_dump" for tree in trees]
    return subprocess.run([roots.PROGRAM, "compare", *paths, *options], text=True,
                          capture_output=True)


def report_of(folder, *options, **order):
    done = compare(folder, "--json", *options, **order)
    report = json.loads(done.stdout)
    assert done.returncode == (not report["passed"]), done.stderr
    return report


def clean(folder, *options):
    """The types of the kernels that were compared, and of those that were not."""
    report = report_of(folder, *options)
    assert report["passed"], compare(folder, *options).stdout
    return [[each["type"] for each in report["tensors"] if each["result"] == result]
            for result in ("passed", "skipped")]


class Feed(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.up, self.down = nn.Linear(16, width), nn.Linear(width, 16)

    def forward(self, x):
        hidden = self.up(x)
        return self.down(functional.gelu(hidden))


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm, self.qkv, self.feed = nn.LayerNorm(16), nn.Linear(16, 48), Feed(width)

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).view(1, 6, 3, 2, 8).permute(2, 0, 3, 1, 4)
        x = x + ((q @ k.mT / 3).softmax(-1) @ v).transpose(1, 2).reshape(1, 6, 16)
        return x + self.feed(x)


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return first + next(place for place, line in enumerate(lines) if text in line)


def test_a_wrong_kernel_is_named_with_its_module_and_line(tmp_path, monkeypatch):
    model, x = nn.Sequential(Block(24), Block(40)).eval(), torch.randn(1, 6, 16)
    root, calls = tmp_path / "root", tmp_path / "calls"
    with static_kernel.record_op_args(calls):
        dumping(model, tmp_path / "right", install_path=root)(x)
    assert clean(tmp_path / "right", EXACT)[1] == []

    # The kernel of the second block's `up` takes its weights for its input.
    (call,) = [file for file in calls.glob("*_debug/FusedMatMul*.json")
               if json.loads(file.read_text())["outputs"][-1]["shape"] == [6, 40]]
    compiler = tmp_path / "cc"
    fault = "void *wrong[] = {args[1], args[1], args[2], args[3]}; args = wrong;"
    compiler.write_text(f"""#!/bin/sh
        [ -f kernel.c ] && sed -i '/^int static_kernel_/a {fault}' kernel.c
        exec cc "$@"
    """)
    compiler.chmod(0o755)
    monkeypatch.setenv("CC", str(compiler))
    monkeypatch.setenv("OP_COMPILER_CACHE_DIR", str(tmp_path / "cache"))
    root = tmp_path / "wrong root"
    kernels.build(root, lambda folder: shutil.copytree(
        call.parent, folder / call.parent.name,
        ignore=lambda _, names: set(names) - {call.name}), tune=False)

    torch._dynamo.reset()
    with counted() as ran:
        dumping(model, tmp_path, install_path=root)(x)
    assert ran.hits == 1

    line = line_of(Feed.forward, "self.up(")
    for trees in itertools.permutations(("ge", "fx")):
        first = report_of(tmp_path, trees=trees)["first_divergence"]
        assert first["type"] == "FusedMatMul" and first["unchecked"] == []
        assert [(each["module"], each["source_file"], each["source_line"])
                for each in first["members"]] == [("1.feed.up", __file__, line),
                                                  ("1.feed", __file__, line + 1)]
        assert (first["module"], first["source_line"]) == ("1.feed", line + 1)
        assert first["ab"[trees.index("fx")]]["file"].endswith(".npy")
    prose = compare(tmp_path).stdout
    assert prose.startswith(f"First divergence: {first['name']} (FusedMatMul), output 0, failed")
    assert f"in module 1.feed.up, at {__file__}:{line}\n" in prose


def unit(inputs, outputs, size, groups=1):
    norm = nn.BatchNorm2d(outputs)
    norm.running_mean.normal_()
    norm.running_var.uniform_(0.5, 2)
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, padding=size // 2, groups=groups), norm,
                         nn.ReLU6())


class Images(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.branch = unit(8, 16, 3), unit(16, 8, 3)
        self.inverted = nn.Sequential(nn.Conv2d(24, 16, 1), unit(16, 96, 1),
                                      unit(96, 96, 3, groups=96), nn.Conv2d(96, 8, 1))
        self.head, self.gain = nn.Conv2d(8, 5, 1), nn.Parameter(torch.randn(5))

    def forward(self, x):
        x = functional.max_pool2d(self.stem(x), 2)
        x = self.inverted(torch.cat([x, self.branch(x)], 1))
        return x, self.head(x).permute(0, 2, 3, 1) * self.gain  # which is folded, but not in place


def test_a_frozen_network_of_convolutions_is_clean(tmp_path):
    dumping(Images().eval(), tmp_path, freeze=True)(torch.randn(2, 8, 64, 60))
    compared, skipped = clean(tmp_path, EXACT)
    assert {"FusedExpandedDepthwise", "FusedConv2D", "BatchMatMulV2"} <= set(compared)
    assert skipped == ["TensorMove"]  # which makes the input channels-last


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.gamma = nn.Parameter(torch.rand(32) + 0.5)
        self.q, self.k, self.v, self.out = (nn.Linear(32, n, bias=False) for n in (32, 16, 16, 32))

    def forward(self, x, cos, sin, keys, values, position):
        def heads(y):
            return y.view(1, 1, -1, 8).transpose(1, 2)

        def rotated(y):
            return y * cos + torch.cat([-y[..., 4:], y[..., :4]], -1) * sin

        def repeated(y):
            return y[:, :, None].expand(1, 2, 2, 7, 8).reshape(1, 4, 7, 8)

        wide = x.float()
        y = self.gamma * (wide * torch.rsqrt(wide.pow(2).mean(-1, True) + 1e-6)).to(x.dtype)
        keys.index_copy_(2, position, rotated(heads(self.k(y))))
        values[:, :, 3:4] = heads(self.v(y))
        mask = (torch.arange(7) <= position)[None]
        y = functional.scaled_dot_product_attention(rotated(heads(self.q(y))), repeated(keys),
                                                    repeated(values), mask)
        return x + functional.silu(self.out(y.transpose(1, 2).reshape(1, 1, 32)))


@pytest.mark.parametrize("dtype, options", [(torch.float32, [EXACT]), (torch.bfloat16, [])])
def test_steps_of_a_decoder_are_clean(tmp_path, dtype, options):
    model = dumping(Decoder().to(dtype), tmp_path, freeze=True)
    caches = [torch.randn(1, 2, 7, 8, dtype=dtype) for _ in range(2)]
    for position in 3, 4:
        inputs = [torch.randn(shape, dtype=dtype) for shape in ((1, 1, 32), 8, 8)]
        model(*inputs, *caches, torch.tensor([position]))
    compared, skipped = clean(tmp_path, *options)
    assert len(compared) >= 18 and skipped == []


def test_steps_within_a_node_are_skipped_and_named_as_suspects(tmp_path):
    def function(x, base, row):
        patched = base.slice_scatter(row * 2, 0, 1, 2)
        return foreign(patched).tanh(), x.sum()

    dumping(function, tmp_path)(torch.rand(1 << 18), torch.randn(4, 6), torch.randn(1, 6))
    report = report_of(tmp_path, "--max-relative=1e-4")
    assert report["passed"]
    by_name = {each["name"]: each for each in report["tensors"]}
    assert by_name["sum_1.part0"]["result"] == "skipped" and by_name["sum_1.part0"]["node"] is None
    assert by_name["sum_1"]["unchecked"] == ["sum_1.part0"]
    assert [name for name, each in by_name.items() if each["result"] == "passed"] == [
        "mul+slice_scatter", "sum_1", "tanh"]
    assert (report["coverage"]["kernels"], report["coverage"]["compared"]) == (5, 3)


def test_a_sum_that_cancels_is_no_alarm(tmp_path):
    model = dumping(lambda x: (x / 3 - (x / 3).mean(0)).sum(0), tmp_path)
    model(torch.randn(50, 9))
    last = report_of(tmp_path)["tensors"][-1]
    assert last["result"] == "skipped" and "cancels" in last["reason"]

    with open(last["a"]["file"], "r+b") as file:  # its last element becomes about 3
        file.seek(-2, 2)
        file.write(b"\x40\x40")
    assert report_of(tmp_path)["first_divergence"]["node"] == "sum_1"


class Broken(nn.Linear):
    def forward(self, x):
        torch._dynamo.graph_break()
        return functional.linear(x, self.weight, self.bias).tanh()


def test_each_run_of_a_shared_graph_pairs_with_its_own(tmp_path):
    model = nn.Sequential(*[Broken(4, 4) for _ in range(3)])
    with torch.enable_grad():
        dumping(model, tmp_path)(torch.randn(2, 4, requires_grad=True)).sum().backward()
    report = report_of(tmp_path, EXACT)
    assert report["passed"] and report["counts"]["skipped"] == 0
    modules = [each["module"] for each in report["tensors"]]
    assert [module for module, _ in itertools.groupby(modules)] == list("01210")


def test_what_is_missing_or_damaged_is_said(tmp_path):
    model = nn.Sequential(nn.Linear(4, 6), nn.Softmax(-1))
    dumping(model, tmp_path, op_list=["aten.addmm"])(torch.randn(2, 4))
    report = report_of(tmp_path)
    assert [each["reason"] for each in report["tensors"]] == [None, "not in the FX dump"]
    assert report["coverage"] == {"kernels": 2, "compared": 1, "fx_only": 0}

    (path,) = tmp_path.rglob("fx_map.json")
    text = path.read_text()
    for old, new, complaint in [('"version": 1', '"version": 2', "only version 1"),
                                ('"kernel": {"offset": 0', '"kernel": {"offset": 1', "laid out"),
                                ('"fx": {"offset": 0', '"fx": {"offset": 1', "within the shape"),
                                ('"task": 0', '"task": 7', "no such kernel"),
                                ("]}", "", "fx_map.json: ")]:
        path.write_text(text.replace(old, new))
        done = compare(tmp_path)
        assert done.returncode == 1 and complaint in done.stderr

    path.write_text(text)
    (graph,) = tmp_path.rglob("gm_*")
    shutil.copytree(graph, graph.with_name("gm_1_graph_0_dump"))
    assert "different runs" in compare(tmp_path).stderr


def random_view(choose, elements):
    """Of a tensor that holds its own addresses."""
    shape = choose.choice([(48,), (6, 8), (4, 12), (2, 3, 8), (4, 3, 2, 2)])
    view = elements.view(shape).permute(choose.sample(range(len(shape)), len(shape)))
    if choose.random() < 0.5:
        start = choose.randrange(len(view))
        view = view[start:choose.randint(start + 1, len(view)):choose.randint(1, 2)]
    return view


def test_joined_views_pair_just_the_elements_that_they_share():
    choose, elements, joined = random.Random(0), torch.arange(48), 0
    for _ in range(600):
        a, b = random_view(choose, elements), random_view(choose, elements)
        link = join(*[numbering(x.storage_offset(), x.shape, x.stride()) for x in (a, b)])
        if not link:
            continue
        extents, sources, targets = zip(*link.axes) if link.axes else ((), (), ())
        paired = a.flatten().clone().as_strided(extents, sources, link.source)
        assert torch.equal(paired, b.flatten().clone().as_strided(extents, targets, link.target))
        assert paired.unique().numel() == min(a.numel(), b.numel())
        joined += 1
    assert joined > 300
