"""What the tests of the backend's core share."""
import contextlib
import copy
from collections import Counter
from types import SimpleNamespace

import pytest
import static_kernel
import torch
from static_kernel import program
from torch import nn


@pytest.fixture(autouse=True)
def fresh():
    torch._dynamo.reset()
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture
def programs(monkeypatch):
    """Every program that the test makes."""
    made, initialise = [], program.Program.__init__

    def record(self, *arguments):
        initialise(self, *arguments)
        made.append(self)
    monkeypatch.setattr(program.Program, "__init__", record)
    return made


def compiled(function, dynamic=None, **options):
    """On the fallback, unless the options say otherwise: it is the same graph, at no cost."""
    return torch.compile(function, backend="static_kernel", dynamic=dynamic, fullgraph=True,
                         options={"build": False} | options)


@contextlib.contextmanager
def counted():
    before, ran = static_kernel.counts(), SimpleNamespace()
    yield ran
    after = static_kernel.counts()
    ran.hits, ran.misses = after["hits"] - before["hits"], after["misses"] - before["misses"]
    ran.calls = ran.hits + ran.misses
    ran.torch = dict(Counter(after["torch"]) - Counter(before["torch"]))


def net():
    return nn.Sequential(nn.Linear(24, 40), nn.Tanh(), nn.Linear(40, 8)).eval()


def close(got, wanted, **options):
    torch.testing.assert_close(got, wanted, **{"rtol": 1e-4, "atol": 1e-4} | options)


def agrees(function, *arguments, ours=None):
    """The results, their strides and the arguments afterwards are all as in eager PyTorch."""
    theirs = copy.deepcopy(arguments)
    with counted() as ran:
        got = (ours or compiled(function))(*arguments)
    close(got, function(*theirs), check_stride=True)
    close(arguments, theirs)
    return ran


@torch.library.custom_op("static_kernel_tests::foreign", mutates_args=())
def foreign(x: torch.Tensor) -> torch.Tensor:
    """An operator that will never have a row. Its strides are not the ones that it declares."""
    return (x + 1).transpose(0, -1).contiguous().transpose(0, -1)


foreign.register_fake(lambda x: x.new_empty(x.shape))
