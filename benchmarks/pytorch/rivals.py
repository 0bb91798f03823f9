"""The ways to run a network, each in its best ordinary settings."""
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from .models import CACHE_FILLED, Network, Step, transformers

Runner = Callable[[], Any]


def eager(network: Network, layout: torch.memory_format = torch.contiguous_format) -> Runner:
    module: Any = network.module
    module.to(memory_format=layout)
    inputs = [x.to(memory_format=layout) if x.ndim == 4 else x for x in network.inputs]
    return torch.inference_mode()(lambda: module(*inputs))


def compiled(network: Network, backend: str, **options: Any) -> Runner:
    module = torch.compile(network.module, backend=backend, options=options)
    return lambda: module(*network.inputs)


def inductor(network: Network) -> Runner:
    # Dynamo reads this too, before it sees any options.
    config: Any = import_module("torch._inductor.config")
    config.freezing = True
    return compiled(network, "inductor")


class PureStep(nn.Module):
    """A step as ONNX needs it: keys and values come in, and go out with one more token."""

    def __init__(self, step: Step) -> None:
        super().__init__()
        self.model = step.model

    def forward(self, token: Tensor, *past: Tensor) -> list[Tensor]:
        cache = transformers.DynamicCache(config=self.model.config)
        for number, layer in enumerate(cache.layers):
            keys, values = past[2 * number:2 * number + 2]
            layer.update(keys[:, :, :0], values[:, :, :0])
            layer.keys, layer.values = keys, values  # a second update would be traced as a copy
        return [self.model(token, past_key_values=cache).logits, *contents(cache)]


def contents(cache: Any) -> list[Tensor]:
    return [part for layer in cache.layers for part in (layer.keys, layer.values)]


def onnx_runtime(network: Network, folder: Path) -> Runner:
    module, inputs = network.module, network.inputs
    if isinstance(module, Step):
        inputs = (inputs[0], *(x[:, :, :CACHE_FILLED].clone() for x in contents(module.cache)))
        module = PureStep(module).eval()

    feed = {f"x{place}": x.numpy() for place, x in enumerate(inputs)}
    file = folder / "network.onnx"
    if not file.exists():
        torch.onnx.export(module, inputs, file, input_names=list(feed), opset_version=20,
                          dynamo=False)

    onnxruntime = import_module("onnxruntime")
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = torch.get_num_threads()
    settings.log_severity_level = 3  # errors
    session = onnxruntime.InferenceSession(file, settings)
    return lambda: session.run(None, feed)[0]
