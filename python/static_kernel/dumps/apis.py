"""msProbe's names for calls of PyTorch's API, such as Functional.linear.0.backward."""
import operator
from collections import Counter
from collections.abc import Mapping

import torch
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_leaves

API_TYPES = ("Functional", "Tensor", "Torch", "Aten")

# Dynamo's graph has these functions under their inner names.
_FUNCTIONAL = {id(function): name for name, function in vars(torch.nn.functional).items()
               if callable(function) and not name.startswith("_")}


def origin_of(node: Node) -> str | None:
    """Equal for a node of Dynamo's and the ATen nodes, forward and backward, that it became."""
    stack = node.meta.get("source_fn_stack") or node.meta.get("fwd_source_fn_stack")
    return str(stack[-1][0]) if stack else None


def apis_of(gm: GraphModule) -> dict[str, str]:
    """The API that each node of Dynamo's graph calls, by its origin and in order."""
    apis = {}
    for node in gm.graph.nodes:
        results = tree_leaves(node.meta.get("example_value"))
        gives_tensors = any(isinstance(result, torch.Tensor) for result in results)
        if gives_tensors and (origin := origin_of(node)) and (api := _api_of(node)):
            apis[origin] = api
    return apis


def numbered(apis: Mapping[str, str], earlier: Counter[str]) -> dict[str, str]:
    """Gives each its number. `earlier` counts the calls that the step had made before."""
    names, calls = {}, earlier.copy()
    for origin, api in apis.items():
        names[origin] = f"{api}.{calls[api]}"
        calls[api] += 1
    return names


def _api_of(node: Node) -> str | None:
    if node.op == "call_method":
        return f"Tensor.{node.target}"
    if node.op != "call_function":
        return None
    if id(node.target) in _FUNCTIONAL:
        return f"Functional.{_FUNCTIONAL[id(node.target)]}"

    name = getattr(node.target, "__name__", "")
    if isinstance(node.target, (torch._ops.OpOverload, torch._ops.OpOverloadPacket)):
        return f"Aten.{name.partition('.')[0]}"
    if getattr(operator, name, None) is node.target:
        return _operator_api(node, name.rstrip("_"))
    return f"Torch.{name}"


def _operator_api(node: Node, name: str) -> str | None:
    first = node.args[0]
    if isinstance(first, Node) and isinstance(first.meta.get("example_value"), torch.Tensor):
        return f"Tensor.__{name}__"
    if name == "getitem":  # one of a call's several results
        return None
    return f"Tensor.__r{name}__"
