"""A torch module to an ONNX graph whose one output is `logits`, and that graph to int8."""

import io
import logging
import warnings
from collections.abc import Mapping
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

OPSET = 17


def export_module(module: torch.nn.Module, example: Mapping[str, torch.Tensor], path: Path, int8: bool = False) -> None:
    """`example` holds the module's arguments in order, by the names that its encoding gives them.

    The first two axes of each are left free: the batch and the length. The module is left on the CPU, in eval mode.
    """
    axes = {name: dict(enumerate(("batch", f"{name}_length")[: value.dim()])) for name, value in example.items()}
    buffer = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        # Tracing warns of every branch that it fixes. What counts is the check of the graph against the module.
        warnings.simplefilter("ignore")
        # The tracing exporter takes 0.2 s over an LSTM where torch.export takes 14 s, and records no source paths.
        torch.onnx.export(
            module.cpu().eval(),
            tuple(value.cpu() for value in example.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=["logits"],
            dynamic_axes=axes | {"logits": {0: "batch"}},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    if int8:
        logging.disable(logging.WARNING)
        quantize_dynamic(model, path, per_channel=True, reduce_range=True, weight_type=QuantType.QInt8)
        logging.disable(logging.NOTSET)
    else:
        onnx.save(model, path)
