"""What OpInfo's samples leave out of the indexing rows: bad indices, and updates in place."""
import logging
import re

import pytest
import torch
import torch.nn.functional as F

import static_kernel
from static_kernel.backend import compile_graph


@pytest.fixture(autouse=True)
def nothing_runs_on_pytorch():
    torch._dynamo.reset()
    before = static_kernel.counts()["torch"]
    yield
    assert static_kernel.counts()["torch"] == before


def compiled(function):
    return torch.compile(function, backend=compile_graph, options={"build": False}, fullgraph=True)


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except (IndexError, RuntimeError):
        return None


USES_OF_AN_INDEX = {
    "embedding": lambda x, i: F.embedding(i, x),
    "embedding_bag": lambda x, i: F.embedding_bag(i, x, i.new_zeros(1), mode="sum"),
    "index": lambda x, i: x[i],
    "index_select": lambda x, i: x.index_select(0, i),
    "gather": lambda x, i: x.gather(0, i[None]),
    "take": lambda x, i: x[:, 0].take(i),
    "index_put": lambda x, i: x.index_put((i,), x[0], accumulate=True),
    "index_copy": lambda x, i: x.index_copy(0, i, x[:1]),
    "index_add": lambda x, i: x.index_add(0, i, x[:1]),
    "index_fill": lambda x, i: x.index_fill(0, i, 2),
    "scatter": lambda x, i: x.scatter(0, i[None], x),
}


@pytest.mark.parametrize("name", USES_OF_AN_INDEX)
def test_an_index_is_refused_where_pytorch_refuses_it(name):
    function, x = USES_OF_AN_INDEX[name], torch.randn(4, 3)
    ours = compiled(function)
    for index in 3, 4, -1, -4, -5, 2 ** 62, -2 ** 63, 0:
        i = torch.tensor([index])
        torch.testing.assert_close(outcome(ours, x, i), outcome(function, x, i), msg=str(index))


def copy_rows(keys, values, at, new):
    keys.index_copy_(1, at, new)
    values.index_copy_(1, at, -new)
    return keys @ values.transpose(1, 2)


def assign_rows(keys, values, at, new):
    keys[:, at] = new
    values[:, 3:5] = new
    values[:, 6] += new[:, 0]
    return keys @ values.transpose(1, 2)


def update_layers(keys, values, at, new):
    for layer in range(2):
        keys[layer].index_add_(0, at, new[layer])
        values[layer, at] = keys[layer, :2]
    return keys @ values.transpose(1, 2)


@pytest.mark.parametrize("step", [copy_rows, assign_rows, update_layers])
def test_a_cache_is_never_copied(step, caplog):
    caches, at, new = torch.randn(2, 2, 11, 32), torch.tensor([7, 2]), torch.randn(2, 2, 32)
    ours, theirs = [[cache.clone() for cache in caches] for _ in range(2)]
    with caplog.at_level(logging.DEBUG, "static_kernel"):
        result = compiled(step)(*ours, at, new)

    torch.testing.assert_close(result, step(*theirs, at, new))
    torch.testing.assert_close(ours, theirs)
    written = re.findall(r"-> \S+ float\[([\d,]+)\]", caplog.text)
    assert "2,11,11" in written
    assert not {"2,11,32", "11,32", "704", "352"} & set(written), caplog.messages[-1]


def test_the_old_contents_of_a_cache_can_still_be_read():
    def step(cache, at):
        old = cache.clone()
        cache[at] = old[:2]
        return cache - old

    ours, at = torch.randn(5, 8), torch.tensor([1, 4])
    theirs = ours.clone()
    torch.testing.assert_close(compiled(step)(ours, at), step(theirs, at))
    torch.testing.assert_close(ours, theirs)


def test_a_sum_of_bfloat16_does_not_stall():
    def count(index):
        ones = torch.ones(1024, 16, dtype=torch.bfloat16)
        return torch.zeros_like(ones[:1]).scatter_add(0, index.expand(-1, 16), ones)

    assert (compiled(count)(torch.zeros(1024, 1, dtype=torch.int64)) == 1024).all()


def test_tokens_are_routed_to_experts():
    def route(scores):
        experts, order = scores.topk(2).indices.flatten().sort(stable=True)
        return order, torch.histc(experts.float(), 8, 0, 7).cumsum(0, dtype=torch.int32)

    scores = torch.randn(50, 8)
    torch.testing.assert_close(compiled(route)(scores), route(scores))
