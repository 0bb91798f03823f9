"""What the general rows do beyond giving the right values, which test_opinfo.py checks."""
import math

import torch

import static_kernel
from own_samples import awkward
from replay import Call, replay
from static_kernel.aten import ROWS, aten
from static_kernel.backend import compile_graph
from static_kernel.options import Options


def compiled(function, root):
    return torch.compile(function, backend=compile_graph, fullgraph=True,
                         options={"build": False, "install_path": root})


def test_a_replay_notices_a_wrong_row(monkeypatch, tmp_path):
    monkeypatch.setitem(ROWS, aten.tanh.default, ROWS[aten.sin.default])
    call = Call.of(aten.tanh.default, torch.full([3], 0.02))
    assert "3 of 3 are wrong" in replay([call], Options(build=False, install_path=tmp_path))[0]


def test_scalars_survive_a_dump(tmp_path):
    single, brain, whole = map(awkward, (torch.float32, torch.bfloat16, torch.int64))
    calls = [Call.of(aten.div.Tensor, single, -0.0),
             Call.of(aten.mul.Tensor, awkward(torch.float64), 0.1 + 0.2),
             Call.of(aten.add.Tensor, whole, 2 ** 62 + 1),
             Call.of(aten.eq.Scalar, brain, 0.1),
             Call.of(aten.sub.Tensor, awkward(torch.float16), 0.1),
             Call.of(aten.bitwise_xor.Scalar, whole > 0, True),
             Call.of(aten.masked_fill.Scalar, single, single > 0, -math.inf),
             Call.of(aten.linalg_vector_norm.default, single[2:9], -math.inf)]
    before = static_kernel.counts()
    assert replay(calls, Options(install_path=tmp_path)) == []
    assert static_kernel.counts() | {"hits": 0} == before | {"hits": 0}


def test_a_chain_with_many_scalars_is_one_call(tmp_path):
    def chain(x):
        y = torch.where(x > 0.25, 2.0, -1.0).to(x.dtype)
        for step in range(20):
            y = y * (1 - step / 64) + x
        return y.clamp(-9, 9) ** 2

    x, before = torch.randn(5, 33), static_kernel.counts()
    torch.testing.assert_close(compiled(chain, tmp_path)(x), chain(x))
    assert static_kernel.counts() == before | {"misses": before["misses"] + 1}


def test_a_choice_between_two_narrow_scalars(tmp_path):
    def mask(keep):
        zero = torch.scalar_tensor(0, dtype=torch.bfloat16)
        return torch.where(keep, zero, torch.finfo(torch.bfloat16).min)

    keep, before = torch.rand(7) > 0.5, static_kernel.counts()
    torch.testing.assert_close(compiled(mask, tmp_path)(keep), mask(keep))
    assert static_kernel.counts()["torch"] == before["torch"]


def test_dividing_an_integer_by_zero_raises(tmp_path):
    options, x = Options(build=False, install_path=tmp_path), torch.arange(-3, 4)
    for divide, zero, error in ((aten.floor_divide.default, x, "IndexError"),
                                (aten.fmod.Tensor, x, "IndexError"),
                                (aten.remainder.Scalar, 0, "ZeroDivisionError")):
        assert error in replay([Call(divide, (x, zero), {}, x)], options)[0]
