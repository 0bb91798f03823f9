"""The networks that are raced, with seeded random weights."""
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn

# Their annotations are partial at best.
timm, torchvision, transformers = map(import_module, ("timm", "torchvision", "transformers"))

VOCABULARY, TOKENS = 8192, 128
CACHE_SLOTS, CACHE_FILLED = 256, 192


@dataclass
class Network:
    module: nn.Module  # which returns one tensor
    inputs: tuple[Tensor, ...]


class Head(nn.Module):
    """A transformers model that takes tokens and a mask, and gives only its main result."""

    def __init__(self, model: Any, **settings: Any) -> None:
        super().__init__()
        self.model, self.settings = model, settings

    def forward(self, tokens: Tensor, mask: Tensor) -> Any:
        return self.model(tokens, attention_mask=mask, **self.settings)[0]


class Step(nn.Module):
    """Decodes one token, always at the same place in a static cache."""

    def __init__(self, model: Any, batch: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.model = model
        self.cache = transformers.StaticCache(model.config, CACHE_SLOTS)
        shape = (batch, model.config.num_key_value_heads, CACHE_FILLED, model.config.head_dim)
        for layer in range(model.config.num_hidden_layers):
            self.cache.update(*torch.randn(2, *shape).to(dtype), layer)

    def forward(self, token: Tensor, filled: Tensor) -> Any:
        for layer in self.cache.layers:
            layer.cumulative_length.copy_(filled)
        return self.model(token, past_key_values=self.cache).logits


class Recommender(nn.Module):
    """DLRM: a vector for the dense features and one for each table, then their dot products."""

    TABLES, ROWS, WIDTH = 8, 10_000, 32

    def __init__(self) -> None:
        super().__init__()
        self.tables = nn.ModuleList([nn.EmbeddingBag(self.ROWS, self.WIDTH, mode="sum")
                                     for _ in range(self.TABLES)])
        self.pairs = nn.Buffer(torch.triu_indices(self.TABLES + 1, self.TABLES + 1, offset=1))
        self.dense = torchvision.ops.MLP(13, [256, 64, self.WIDTH])
        self.score = torchvision.ops.MLP(self.WIDTH + self.pairs.size(1), [256, 128, 1])

    def forward(self, features: Tensor, rows: Tensor) -> Any:
        dense = self.dense(features).relu()
        vectors = torch.stack([dense, *(table(each) for table, each in zip(self.tables, rows))], 1)
        first, second = self.pairs
        products = (vectors @ vectors.transpose(1, 2))[:, first, second]
        return self.score(torch.cat([dense, products], dim=1)).sigmoid()


def classifier(make: Callable[[], nn.Module], dtype: torch.dtype) -> Network:
    module = make()
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1
    module.train()(torch.randn(2, 3, 224, 224))  # real statistics, or the activations would vanish
    return Network(module, (torch.randn(1, 3, 224, 224).to(dtype),))


def text(padding: int) -> tuple[Tensor, Tensor]:
    mask = torch.arange(TOKENS)[None] < TOKENS - padding
    return torch.randint(VOCABULARY, (1, TOKENS)), mask.long()


def bert(dtype: torch.dtype) -> Network:
    config = transformers.BertConfig(vocab_size=VOCABULARY, num_hidden_layers=4)
    return Network(Head(transformers.BertModel(config, add_pooling_layer=False)), text(padding=16))


def llama() -> Any:
    config = transformers.LlamaConfig(
        vocab_size=VOCABULARY, num_hidden_layers=4, hidden_size=768, intermediate_size=2048,
        num_attention_heads=12, num_key_value_heads=4)
    return transformers.LlamaForCausalLM(config)


def llama_prefill(dtype: torch.dtype) -> Network:
    return Network(Head(llama(), use_cache=False, logits_to_keep=1), text(padding=0))


def llama_decode(batch: int, dtype: torch.dtype) -> Network:
    token = torch.randint(VOCABULARY, (batch, 1))
    return Network(Step(llama(), batch, dtype), (token, torch.tensor(CACHE_FILLED)))


def dlrm(dtype: torch.dtype) -> Network:
    rows = torch.randint(Recommender.ROWS, (Recommender.TABLES, 16, 4))
    return Network(Recommender(), (torch.randn(16, 13).to(dtype), rows))


MAKERS: dict[str, Callable[[torch.dtype], Network]] = {
    "resnet18": partial(classifier, torchvision.models.resnet18),
    "mobilenet_v2": partial(classifier, torchvision.models.mobilenet_v2),
    "bert": bert,
    "vit_small": partial(classifier, partial(timm.create_model, "vit_small_patch16_224")),
    "llama_prefill": llama_prefill,
    "llama_decode_b1": partial(llama_decode, 1),
    "llama_decode_b8": partial(llama_decode, 8),
    "dlrm": dlrm,
}


@torch.no_grad()
def make(name: str, dtype: torch.dtype) -> Network:
    torch.manual_seed(1)
    network = MAKERS[name](dtype)

    # Fresh biases are all 0 and gains all 1, so a rival that lost them would still be right.
    for vector in network.module.parameters():
        if vector.ndim == 1:
            vector.add_(torch.randn_like(vector), alpha=0.05)
    network.module.to(dtype).eval().requires_grad_(False)
    return network
