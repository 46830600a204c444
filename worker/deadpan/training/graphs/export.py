"""A torch module to an ONNX graph whose one output is `logits`."""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path

import onnx
import torch

from deadpan.errors import DeadpanError
from deadpan.training.graphs.quantise import quantise

OPSET = 17
MAX_PARAMETERS = 520_000_000
"""In float32, more would not fit in the 2 GiB of an ONNX file."""


def export_module(
    module: torch.nn.Module, example: Mapping[str, torch.Tensor], path: Path, int8: bool = False, dither: bool = False
) -> None:
    """`example` holds the module's arguments in order, by the names that its encoding gives them.

    The first two axes of each are left free: the batch and the length. The module is left on the CPU, in eval mode.
    An `int8` graph is for one unpadded post a run, and its example should be a real post: see `quantise`.
    """
    if (count := sum(parameter.numel() for parameter in module.parameters())) > MAX_PARAMETERS:
        raise DeadpanError(
            f"the model has {count:,} parameters, over the limit of {MAX_PARAMETERS:,}; use a smaller one"
        )
    inputs = {name: value.cpu() for name, value in example.items()}
    model = _trace(module.cpu().eval(), inputs)
    if int8:
        quantise(model, {name: value.numpy() for name, value in inputs.items()}, dither)
    onnx.save(model, path)


def _trace(module: torch.nn.Module, example: Mapping[str, torch.Tensor]) -> onnx.ModelProto:
    for part in module.modules():
        # Of a Hugging Face model's ways to spell attention, `quantise` can fuse only the plain one.
        if set_attention := getattr(part, "set_attn_implementation", None):
            set_attention("eager")
    axes = {name: dict(enumerate(("batch", f"{name}_length")[: value.dim()])) for name, value in example.items()}
    buffer = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        # Tracing warns of every branch that it fixes. What counts is the check of the graph against the module.
        warnings.simplefilter("ignore")
        # The tracing exporter takes 0.2 s over an LSTM where torch.export takes 14 s, and records no source paths.
        torch.onnx.export(
            module,
            tuple(example.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=["logits"],
            dynamic_axes=axes | {"logits": {0: "batch"}},
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())
