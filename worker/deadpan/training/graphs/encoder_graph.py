"""A BERT-like encoder's weights, read back from the int8 graph that `export_module` made of it."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import numpy_helper
from transformers import AutoConfig, PreTrainedConfig

_FUSED = ("query", "key", "value")
_LAYER = re.compile(r"layer\.(\d+)\.")


def read_encoder(path: Path) -> tuple[PreTrainedConfig, dict[str, torch.Tensor]]:
    """The encoder's configuration, and the whole network's state. Raises `LookupError` for any other graph."""
    graph = onnx.load(path).graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    state = {name: torch.tensor(values) for name, values in _parameters(stored)}
    words, positions, types = (
        state[f"encoder.embeddings.{kind}_embeddings.weight"] for kind in ("word", "position", "token_type")
    )
    attention = [node for node in graph.node if node.op_type == "QAttention"][0]  # noqa: RUF015
    head_size = len(state["encoder.encoder.layer.0.attention.self.query.bias"]) // attention.attribute[0].i
    config = AutoConfig.for_model(
        "bert" if len(types) > 1 else "roberta",
        vocab_size=len(words),
        hidden_size=words.shape[1],
        max_position_embeddings=len(positions),
        type_vocab_size=len(types),
        num_hidden_layers=1 + max(int(found[1]) for name in state if (found := _LAYER.search(name))),
        num_attention_heads=words.shape[1] // head_size,
        intermediate_size=len(state["encoder.encoder.layer.0.intermediate.dense.bias"]),
    )
    return config, state


def load_pruned(module: torch.nn.Module, state: Mapping[str, torch.Tensor]) -> None:
    """A configuration gives every layer the same width, and pruning leaves each its own."""
    for name, layer in module.named_modules():
        if isinstance(layer, torch.nn.Linear):
            refill(layer, state[f"{name}.weight"], state[f"{name}.bias"])
    module.load_state_dict(state)


def refill(layer: torch.nn.Linear, weight: torch.Tensor, bias: torch.Tensor) -> None:
    """With weights of any shape."""
    device = layer.weight.device
    layer.weight, layer.bias = (
        torch.nn.Parameter(part.detach().to(device, copy=True, memory_format=torch.contiguous_format))
        for part in (weight, bias)
    )
    layer.out_features, layer.in_features = weight.shape


def _parameters(stored: dict[str, NDArray[Any]]) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """`quantise` names an embedding after its parameter, and a dense layer after its module's path."""
    for name, values in stored.items():
        stem, _, part = name.rpartition(".")
        if part in ("weight", "bias") and not name.startswith("/"):
            yield name, values
        elif part == "int8" and not name.startswith("/"):
            yield stem, values * stored[f"{stem}.scale"]
        elif part == "int8":
            weights = (values * stored[f"{stem}.scale"]).T * stored.get(f"{stem}.damping", np.float32(1))
            path = ".".join(stem.split("/")[1:-1])
            modules = [f"{path}.{each}" for each in _FUSED] if path.endswith(".self") else [path]
            for kind, whole in (("weight", weights), ("bias", stored[f"{stem}.bias"])):
                yield from zip((f"{module}.{kind}" for module in modules), np.split(whole, len(modules)), strict=True)
