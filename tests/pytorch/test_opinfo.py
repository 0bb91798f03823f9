"""Holds every row of the table to eager PyTorch, on PyTorch's own samples.

A sample runs eagerly, forwards and (in float32) backwards. Each ATen call on the way that has a row
is then replayed through it. `-k conv` narrows the run, and `-s` shows the counts.

    OPINFO_SAMPLES   how many to draw for each OpInfo and dtype (default 1), or `all`
    OPINFO_SEED      other draws
    OPINFO_STATIC=1  builds static kernels, instead of running the fallback
"""
import os
import random
import sys
import types
import unittest
from collections import Counter

import pytest
import torch
from torch.utils._pytree import tree_leaves

import static_kernel
from own_samples import OWN_SAMPLES
from replay import Recorder, replay
from static_kernel.aten import ROWS
from static_kernel.options import Options

# PyTorch's tests import this package for a base class, of which their samples use nothing.
sys.modules.setdefault("expecttest", types.ModuleType("expecttest")).TestCase = unittest.TestCase
from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402

SAMPLES = os.environ.get("OPINFO_SAMPLES", "1")
SEED = int(os.environ.get("OPINFO_SEED", "0"))
STATIC = os.environ.get("OPINFO_STATIC") == "1"
DTYPES = (torch.float32, torch.bfloat16, torch.float16, torch.int64, torch.bool)
BATCH = 200  # calls in a graph

# Other subjects, whose samples would only repeat the commonest rows.
UNRELATED = ("fft.", "grid_sampler", "jiterator", "linalg.", "masked.", "nn.functional.max_unpool",
             "signal.", "sparse.", "special.", "svd", "pca_", "lu", "cholesky", "torch._scaled_mm")
OPINFOS = [info for info in op_db
           if not info.name.startswith(UNRELATED) or info.name == "linalg.vector_norm"]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


class Tally:
    def __init__(self, options):
        self.options = options
        self.samples, self.calls = Counter(), Counter()  # by whether they were declined
        self.translated, self.declined = set(), Counter()  # operators

    def check(self, samples):
        """Each sample is a list of calls."""
        calls = [call for sample in samples for call in sample]
        faults = [fault for first in range(0, len(calls), BATCH)
                  for fault in replay(calls[first:first + BATCH], self.options)]
        self.translated.update(call.operator for call in calls if not call.declined)
        if faults:
            pytest.fail(f"{len(faults)} of {len(calls)} calls:\n" + "\n".join(faults[:6]), False)

        self.samples.update(any(call.declined for call in sample) for sample in samples if sample)
        self.calls.update(call.declined for call in calls)
        self.declined.update(str(call.operator) for call in calls if call.declined)


@pytest.fixture(scope="module")
def tally(tmp_path_factory):
    tally = Tally(Options(build=STATIC, install_path=tmp_path_factory.mktemp("kernels")))
    misses = static_kernel.counts()["misses"]
    yield tally

    print(f"\n{len(tally.translated)} of {len(ROWS)} rows")
    for name, counter in (("samples", tally.samples), ("calls", tally.calls)):
        print(f"{name}: {counter[False]} passed, {counter[True]} declined")
    print("declined:", dict(tally.declined.most_common()))
    assert not STATIC or static_kernel.counts()["misses"] == misses


def record(info, sample, skipped=()):
    with Recorder(skipped) as recorder:
        try:
            results = info(sample.input, *sample.args, **sample.kwargs)
            results = [y for y in tree_leaves(results) if getattr(y, "requires_grad", False)]
            if results:
                torch.autograd.backward(results, [torch.randn_like(y) for y in results])
        except (RuntimeError, TypeError, ValueError, IndexError):
            pass  # PyTorch refuses a few of its own samples; the calls before that still count
    return recorder.calls


def dtypes_of(info):
    return [dtype for dtype in DTYPES if dtype in info.supported_dtypes("cpu")]


def draw(info, dtype, count, seed):
    torch.manual_seed(seed)
    backwards = dtype == torch.float32 and info.supports_autograd
    samples = list(info.sample_inputs("cpu", dtype, requires_grad=backwards, set_seed=False))
    random.Random(f"{seed} {info.full_name} {dtype}").shuffle(samples)
    return samples[:count]


@pytest.mark.parametrize("info", OPINFOS, ids=lambda info: info.full_name)
def test_samples(info, tally):
    count = None if SAMPLES == "all" else int(SAMPLES)
    tally.check([record(info, sample)
                 for dtype in dtypes_of(info) for sample in draw(info, dtype, count, SEED)])


@pytest.mark.parametrize("make", OWN_SAMPLES, ids=lambda make: make.__name__)
def test_own_samples(make, tally):
    torch.manual_seed(SEED)
    tally.check([[call] for call in make()])


def test_every_row_is_reached(tmp_path):
    """It searches by itself, since the other tests may be narrowed, or shared among processes."""
    tally = Tally(Options(build=False, install_path=tmp_path))
    own = {call.operator: [call] for make in OWN_SAMPLES for call in make()}
    tally.check(list(own.values()))
    for info in OPINFOS:
        for dtype, count in zip(dtypes_of(info), (20, 2)):
            for sample in draw(info, dtype, count, seed=0):
                tally.check([record(info, sample, tally.translated)])

    missed = sorted(str(operator) for operator in ROWS.keys() - tally.translated)
    assert not missed, "own_samples.py needs calls of " + " ".join(missed)
