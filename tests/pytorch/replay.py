"""Records ATen calls as eager PyTorch runs them, and replays them through the table's rows.

Dynamo and AOTAutograd take no part, and many calls share a graph, so a call costs a millisecond.
"""
import dataclasses
import operator

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from static_kernel.aten import ROWS, aten
from static_kernel.program import Program

# Relative to a value plus the typical size of its tensor: a few roundings of each type.
TOLERANCE = {torch.float64: 1e-12, torch.float32: 4e-6, torch.float16: 2 ** -10,
             torch.bfloat16: 2 ** -7}
UNINITIALISED = (aten.empty, aten.empty_like, aten.empty_permuted, aten.empty_strided,
                 aten.new_empty, aten.new_empty_strided)
# Where terms cancel, the order of adding decides the result, to a rounding of their size.
SUMS = (aten.sum, aten.mm, aten.bmm)


def snapshot(tensor):
    """The same view of a copy of its storage, which the caller may go on to change."""
    return torch.empty(0, dtype=tensor.dtype).set_(
        tensor.untyped_storage().clone(), tensor.storage_offset(), tensor.shape, tensor.stride())


def is_ordinary(leaf):
    if not isinstance(leaf, torch.Tensor):
        return not isinstance(leaf, complex)
    return (leaf.layout == torch.strided and leaf.device.type == "cpu" and not leaf.is_complex()
            and not leaf._is_zerotensor() and not leaf.is_neg())


@dataclasses.dataclass
class Call:
    operator: object
    args: tuple
    kwargs: dict
    wanted: object  # what eager PyTorch gave
    declined: bool = False  # by its row, so that it ran on PyTorch

    @classmethod
    def of(cls, operator, *args, **kwargs):
        return cls(operator, args, kwargs, operator(*args, **kwargs))

    def __str__(self):
        def brief(x):
            return f"{x.dtype}{list(x.shape)}/{list(x.stride())}".removeprefix("torch.")
        return f"{self.operator}{tree_map_only(torch.Tensor, brief, (*self.args, self.kwargs))}"


class Recorder(TorchDispatchMode):
    """Keeps the calls that have a row, apart from those of the operators in `skipped`."""

    def __init__(self, skipped=()):
        super().__init__()
        self.calls, self.skipped = [], skipped

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        parts = (args, kwargs or {}, result)
        if func in ROWS and func not in self.skipped and all(map(is_ordinary, tree_leaves(parts))):
            self.calls.append(Call(func, *tree_map_only(torch.Tensor, snapshot, parts)))
        return result


class Batch:
    """A graph of unrelated calls. Their results are cloned, or PyTorch would take the views."""

    def __init__(self, calls):
        self.graph, self.arguments = torch.fx.Graph(), []
        operands = [tree_map_only(torch.Tensor, self.add_input, (call.args, call.kwargs))
                    for call in calls]
        self.nodes = [self.add(call.operator, args, call.wanted, kwargs)
                      for call, (args, kwargs) in zip(calls, operands)]
        self.graph.output([self.add_results(node) for node in self.nodes])

    def add_input(self, tensor):
        node = self.graph.placeholder(f"x{len(self.arguments)}")
        node.meta["val"] = tensor
        self.arguments.append(tensor)
        return node

    def add(self, target, args, result, kwargs=None):
        node = self.graph.call_function(target, tuple(args), kwargs)
        node.meta["val"] = result
        return node

    def add_results(self, node):
        result = node.meta["val"]
        if isinstance(result, torch.Tensor):
            return self.add(aten.clone.default, [node], torch.empty_like(result))
        if not isinstance(result, (tuple, list)):
            return None
        return [self.add_results(self.add(operator.getitem, [node, index], member))
                if is_specified(node.target, index) else None
                for index, member in enumerate(result)]


def is_specified(operator, index):
    """An embedding bag's other results are for its backward pass, and vary with the kernel."""
    return index == 0 or "_embedding_bag" not in str(operator)


def replay(calls, options):
    """Returns a message for each call that was wrong."""
    try:
        batch = Batch(calls)
        program = Program(torch.fx.GraphModule({}, batch.graph), batch.arguments, options,
                          weights=[], guarded=True, thaw=lambda weights: None)
        results = program.run(batch.arguments)
    except Exception as error:
        if len(calls) == 1:
            return [f"{calls[0]}: {error!r}"]
        faults = [fault for call in calls for fault in replay([call], options)]
        return faults or [f"only together do {len(calls)} calls fail: {error!r}"]

    for call, node in zip(calls, batch.nodes):
        call.declined = program.plan.translation.steps[node].on_torch
    faults = ((call, fault_of(call, result)) for call, result in zip(calls, results))
    return [f"{call}: {fault}" for call, fault in faults if fault]


def members(result):
    return list(result) if isinstance(result, (tuple, list)) else [result]


def fault_of(call, result):
    for index, (got, wanted) in enumerate(zip(members(result), members(call.wanted))):
        if got is None or wanted is None:
            continue
        if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
            return f"result {index} is {got.dtype} {got.shape}, not {wanted.dtype} {wanted.shape}"
        if call.operator.overloadpacket in UNINITIALISED:
            continue

        right = agrees(got, wanted)
        if not right.all():
            right |= is_also_right(call, index, got)
        if not right.all():
            at = tuple((~right).nonzero()[0].tolist())
            return (f"{(~right).sum()} of {right.numel()} are wrong in result {index}; "
                    f"at {at}, {got[at].item()} instead of {wanted[at].item()}")
    return None


def agrees(got, wanted):
    same = (got == wanted) | (got.isnan() & wanted.isnan())
    if got.dtype not in TOLERANCE or same.all():
        return same
    size = wanted.double().abs()
    finite = size.isfinite()
    typical = size[finite].median().nan_to_num().clamp(min=torch.finfo(got.dtype).tiny)
    distance = (got.double() - wanted.double()).abs()
    return same | (finite & (distance <= TOLERANCE[got.dtype] * (size + typical)))


def is_also_right(call, index, got):
    """Equal elements may come in any order, and a real may be nearer the truth than PyTorch's."""
    if call.operator in (aten.topk.default, aten.sort.default) and index == 1:
        place = 2 if call.operator is aten.topk.default else 1
        dim = call.args[place] if len(call.args) > place else -1
        return agrees(call.args[0].gather(dim, got), call.wanted[0])
    if got.dtype not in TOLERANCE:
        return False

    def widen(x):
        return x.double() if x.is_floating_point() else x
    args, kwargs = tree_map_only(torch.Tensor, widen, (call.args, call.kwargs))
    truth = members(call.operator(*args, **kwargs))[index]
    right = agrees(got, truth.to(got.dtype))
    if call.operator.overloadpacket in SUMS and got.dtype == torch.float32:
        sizes = call.operator(*tree_map_only(torch.Tensor, torch.abs, args), **kwargs)
        right |= (got - truth).abs() < 2 * torch.finfo(torch.float32).eps * sizes
    return right
