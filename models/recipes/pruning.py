"""Takes the attention heads and feed-forward units that matter least out of a fine-tuned BERT-like encoder.

This is the optimal brain surgeon, a layer at a time: the units that stay are refitted by least squares to stand in for
those that go, and an error counts by how far it moves the logits.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from deadpan.training.graphs.encoder_graph import refill

UNITS_AT_ONCE = 32
"""Feed-forward units go in steps of this many, which keeps the int8 kernels' tiles full."""
_SHORT_LIST = 4 * UNITS_AT_ONCE
_RIDGE = 1e-3


class _Fit(NamedTuple):
    """A layer's least-squares fit on the inputs that it has left. Each column is one of them."""

    units: Tensor
    weights: Tensor
    felt: Tensor
    """The weights, times the second moments of the logits' gradient."""
    inverse: Tensor
    """Of the inputs' second moments."""

    def errors(self, groups: Tensor) -> Tensor:
        """What losing each row of columns would cost."""
        harm = torch.einsum("ogi,ogj->gij", self.weights[:, groups], self.felt[:, groups])
        return torch.linalg.solve(self.inverse[groups[:, :, None], groups[:, None]], harm).diagonal(0, 1, 2).sum(1)

    def without(self, cut: Tensor) -> "_Fit":
        shift = torch.linalg.solve(self.inverse[cut][:, cut], self.inverse[cut])
        refitted = _Fit(self.units, *(part - part[:, cut] @ shift for part in self[1:]))
        return refitted.only(torch.isin(torch.arange(len(self.units)), cut, invert=True))

    def only(self, kept: Tensor) -> "_Fit":
        return _Fit(self.units[kept], self.weights[:, kept], self.felt[:, kept], self.inverse[kept][:, kept])


@dataclass
class _Block:
    """Units that the `makers` compute and the `reader` takes in."""

    makers: list[nn.Linear]
    reader: nn.Linear
    group: int
    """How many units only go together: those of a head, or one."""
    inputs: Tensor
    """The second moments of the reader's inputs, and of a constant 1 for its bias."""
    slopes: Tensor
    """Those of the logits' gradient at the reader's output."""

    @classmethod
    def of(cls, makers: list[nn.Linear], reader: nn.Linear, group: int) -> "_Block":
        inputs, slopes = (torch.zeros(size, size) for size in (reader.in_features + 1, reader.out_features))
        return cls(makers, reader, group, inputs, slopes)

    @property
    def step(self) -> int:
        return self.group if self.group > 1 else UNITS_AT_ONCE

    @property
    def weights_a_step(self) -> int:
        return self.step * self.reader.out_features * (len(self.makers) + 1)

    def observe(self, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        def add(gradient: Tensor) -> None:
            real = gradient.any(dim=-1)  # Padding has no gradient.
            rows = nn.functional.pad(inputs[0].detach()[real].float(), (0, 1), value=1)
            self.inputs += (rows.T @ rows).cpu()
            self.slopes += (gradient[real].float().T @ gradient[real].float()).cpu()

        output.register_hook(add)

    def narrowings(self) -> Iterator[tuple[float, "_Fit"]]:
        """From whole to one step wide, with the error that each step added."""
        weights = torch.column_stack([self.reader.weight, self.reader.bias]).detach().cpu().double()
        moments = self.inputs.double()
        inverse = torch.linalg.inv(moments + _RIDGE * moments.diagonal().median() * torch.eye(len(moments)))
        fit, error = _Fit(torch.arange(len(moments)), weights, self.slopes.double() @ weights, inverse), 0.0
        yield error, fit
        while len(fit.units) - 1 > self.step:
            # Either of two like units can go, but not both. So a step's are chosen one by one, from a short list.
            groups = torch.arange(len(fit.units) - 1).view(-1, self.group)
            short = fit.only(groups[fit.errors(groups).argsort()[:_SHORT_LIST]].flatten())
            listed, error = short.units, 0.0
            for _ in range(self.step // self.group):
                groups = torch.arange(len(short.units)).view(-1, self.group)
                least, which = short.errors(groups).min(dim=0)
                short, error = short.without(groups[which]), error + float(least)
            gone = listed[torch.isin(listed, short.units, invert=True)]
            fit = fit.without(torch.isin(fit.units, gone).nonzero()[:, 0])
            yield error, fit

    def narrow(self, steps: int) -> None:
        _, fit = next(islice(self.narrowings(), steps, None))
        units, weights = fit.units[:-1], fit.weights.float()
        for maker in self.makers:
            refill(maker, maker.weight[units], maker.bias[units])
        refill(self.reader, weights[:, :-1], weights[:, -1])


def prune(encoder: Any, logits: Iterable[Tensor], kept_share: float) -> None:
    """In place, until the layers hold `kept_share` of their weights. `logits` lazily runs it on a sample of posts."""
    blocks = []
    for layer in encoder.encoder.layer:
        attention = layer.attention.self
        projections = [attention.query, attention.key, attention.value]
        blocks.append(_Block.of(projections, layer.attention.output.dense, attention.attention_head_size))
        blocks.append(_Block.of([layer.intermediate.dense], layer.output.dense, 1))
    hooks = [block.reader.register_forward_hook(block.observe) for block in blocks]
    for batch in logits:
        # Random signs keep the heads' gradients from cancelling. Asking for one gradient spares the weights' own.
        torch.autograd.grad((batch * torch.randn_like(batch).sign()).sum(), encoder.embeddings.LayerNorm.weight)
    for hook in hooks:
        hook.remove()
    for block, steps in zip(blocks, _cheapest_steps(blocks, kept_share), strict=True):
        block.narrow(steps)


def _cheapest_steps(blocks: list[_Block], kept_share: float) -> list[int]:
    """How many steps each block takes, when those that add the least error for each weight go first."""
    offers = []
    for number, block in enumerate(blocks):
        errors = np.maximum.accumulate([error for error, _ in block.narrowings()])[1:]
        offers += [(error / block.weights_a_step, number) for error in errors]
    surplus = (1 - kept_share) * sum(b.weights_a_step * b.reader.in_features / b.step for b in blocks)
    steps = [0] * len(blocks)
    for _, number in sorted(offers):
        if surplus > 0:
            steps[number] += 1
            surplus -= blocks[number].weights_a_step
    return steps
