"""A pretrained encoder, fine-tuned, with its mean token state under the heads.

Heads on the way up let a clear case leave before the last layer.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup, logging

from deadpan.classify.bundle import GRAPH
from deadpan.classify.encodings.tokens import Tokens
from deadpan.classify.heads import Head
from deadpan.errors import DeadpanError, first_line
from deadpan.training.architectures import Exported, Start
from deadpan.training.architectures.objective import Objective, heads_to_learn, inherit_heads, lean_on_mood
from deadpan.training.device import best_device, half_precision
from deadpan.training.graphs.encoder_graph import load_pruned, read_encoder
from deadpan.training.graphs.exits import add_exits, exit_bands, first_answers
from deadpan.training.graphs.export import export_module
from deadpan.training.minibatches import Batch, descend, predict, shuffled_batches, stack
from deadpan.training.settings import DEFAULT_ENCODER, FitSettings
from deadpan.tuning.examples import Examples

LONGEST_INPUT = 96
ENCODING = {"context_characters": 160, "ends": [220, 110]}
EXITS = (5, 8)
"""The layers after which a post may leave."""
EXIT_WEIGHT = 0.25

PADDING = -1
_BAND_ROWS = 3_000
_NUDGE_ROWS = 10_000
# Quantisation looks at one post to learn which channels carry outsized values.
_TYPICAL_POST = (
    "Oh great, the 7:40 is cancelled again... ¡Qué suerte la mía! Grazie mille, davvero un ottimo servizio 🙃"
)


class Network(torch.nn.Module):
    def __init__(self, encoder: Any, heads: int) -> None:
        super().__init__()
        self.encoder, config = encoder, encoder.config
        self.depths = [depth for depth in EXITS if depth < config.num_hidden_layers]
        self.exits = torch.nn.ModuleList(torch.nn.Linear(config.hidden_size, heads) for _ in self.depths)
        self.heads = torch.nn.Linear(config.hidden_size, heads)
        for layer in self.answering:
            torch.nn.init.normal_(layer.weight, std=0.02)
        # Frozen words keep their likeness to the many that training never shows.
        encoder.get_input_embeddings().requires_grad_(False)
        encoder.set_attn_implementation("eager")  # On a CPU, the fused kind takes half as long again over short posts.
        for part in encoder.modules():
            if isinstance(part, torch.nn.Dropout):
                part.p = 0

    @property
    def answering(self) -> list[Any]:
        return [*self.exits, self.heads]

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        """Logits by post, exit and head. The last exit is the top of the encoder."""
        if torch.onnx.is_in_onnx_export():  # The graph is run on one post at a time, so with no padding.
            states = self.encoder(input_ids=input_ids, output_hidden_states=True).hidden_states
            pooled = [states[depth].mean(dim=1) for depth in (*self.depths, -1)]
        else:
            mask = input_ids != PADDING
            with half_precision(input_ids.device):
                states = self.encoder(input_ids * mask, mask, output_hidden_states=True).hidden_states
            shares = (mask / mask.sum(dim=1, keepdim=True))[..., None]
            pooled = [(states[depth] * shares).sum(dim=1) for depth in (*self.depths, -1)]
        return torch.stack([layer(mean) for layer, mean in zip(self.answering, pooled, strict=True)], dim=1)


@dataclass
class TrainedTransformer:
    network: Network
    tokenizer: Tokenizer
    heads: Sequence[Head]
    uses_context: bool
    nudged: bool
    """Whether its weights came from an int8 graph, and have moved by less than a step of its grid."""
    bands: NDArray[np.float32] | None = None

    def encode(self, texts: Sequence[str], contexts: Sequence[str | None]) -> list[NDArray[np.int64]]:
        tokens = Tokens(self.tokenizer, **ENCODING)  # type: ignore[arg-type]
        return [tokens.ids(text, c if self.uses_context else None) for text, c in zip(texts, contexts, strict=True)]

    def exit_logits(self, texts: Sequence[str], contexts: Sequence[str | None]) -> NDArray[np.float32]:
        logits = predict(self.network.to(best_device()), self.encode(texts, contexts), 32, PADDING)
        return logits[..., : len(self.heads)]

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None]) -> NDArray[np.float32]:
        assert self.bands is not None
        return first_answers(self.exit_logits(texts, contexts), self.bands)

    def export(self, folder: Path) -> Exported:
        assert self.bands is not None
        for layer in self.network.answering:  # The heads that only helped it to learn are dropped.
            layer.weight, layer.bias = (torch.nn.Parameter(p[: len(self.heads)]) for p in (layer.weight, layer.bias))
        example = torch.tensor([self.tokenizer.encode(_TYPICAL_POST).ids])
        export_module(self.network, {"input_ids": example}, folder / GRAPH, int8=True, dither=self.nudged)
        add_exits(folder / GRAPH, self.bands)
        stored = self.tokenizer.to_str().encode()
        name = f"tokenizer-{sha256(stored).hexdigest()[:7]}.json"  # A bundle may hold several transformers.
        (folder / name).write_bytes(stored)
        return Exported("tokens", {"tokenizer": name, **ENCODING}, self.uses_context, tolerance=0.05)


def fit(train: Examples, dev: Examples, settings: FitSettings, start: Start | None = None) -> TrainedTransformer:
    torch.manual_seed(settings.seed)
    inherited = start.spec.outputs if start else ()
    heads, served = heads_to_learn(train, inherited)
    if start:
        network, tokenizer = from_graph(start, heads)
    else:
        encoder, tokenizer = _pretrained(settings.encoder or DEFAULT_ENCODER)
        network = Network(encoder, len(heads))
    uses_context = any(train.contexts) or bool(start and start.spec.uses_context)
    trained = TrainedTransformer(
        network, tokenizer, heads[:served], uses_context, bool(start) and len(train) < _NUDGE_ROWS
    )
    if settings.checkpoint and settings.checkpoint.exists():
        network.load_state_dict(torch.load(settings.checkpoint, map_location="cpu", weights_only=True))
    else:
        _fine_tune(trained, train, heads, settings)
        if settings.checkpoint:
            torch.save(network.state_dict(), settings.checkpoint)
    for layer in network.answering:
        lean_on_mood(layer, heads, inherited)
    sample = dev.select(np.random.default_rng(settings.seed).permutation(len(dev))[:_BAND_ROWS])
    trained.bands = exit_bands(trained.exit_logits(sample.texts, sample.contexts), trained.heads)
    return trained


def _fine_tune(trained: TrainedTransformer, train: Examples, heads: Sequence[Head], settings: FitSettings) -> None:
    device, random = best_device(), np.random.default_rng(settings.seed)
    # A parent is never required, so a third of the replies are learned without theirs. Not so a reply that comes
    # under several parents, as there the parent decides.
    uses = Counter(train.texts)
    contexts = [
        c if uses[t] > 1 or random.random() > 1 / 3 else None for t, c in zip(train.texts, train.contexts, strict=True)
    ]
    rows, objective = trained.encode(train.texts, contexts), Objective.of(train, heads, device)
    size, rate = settings.batch_size or 32, settings.learning_rate or (3e-5 if trained.nudged else 5e-5)
    batches = [batch for _ in range(settings.epochs or 3) for batch in shuffled_batches(rows, size, random)]
    network = trained.network.to(device)
    # At the encoder's pace the heads would stay so small that sure and very sure posts scored alike.
    answering = {"params": [p for layer in network.answering for p in layer.parameters()], "lr": 10 * rate}
    optimiser = torch.optim.AdamW([{"params": network.encoder.parameters()}, answering], rate, (0.9, 0.98), fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, len(batches) // 15, len(batches))

    def loss(batch: Batch) -> torch.Tensor:
        *early, last = (objective(each, batch) for each in network(stack(rows, batch, PADDING).to(device)).unbind(1))
        return (last + EXIT_WEIGHT * sum(early)) / size

    for _ in descend(network, tqdm(batches, desc="fine-tuning", mininterval=5), loss, optimiser):
        schedule.step()


def _pretrained(name: str) -> tuple[Any, Tokenizer]:
    logging.set_verbosity_error()
    try:
        encoder = AutoModel.from_pretrained(name, use_safetensors=True, dtype=torch.float32)
        tokenizer = AutoTokenizer.from_pretrained(name).backend_tokenizer
    except (OSError, ValueError) as error:
        raise DeadpanError(f"cannot load the encoder {name}: {first_line(error)}") from None
    tokenizer.no_padding()
    tokenizer.enable_truncation(LONGEST_INPUT)
    return encoder, tokenizer


def from_graph(start: Start, heads: Sequence[Head]) -> tuple[Network, Tokenizer]:
    try:
        config, state = read_encoder(start.path)
    except LookupError:
        raise DeadpanError(
            f"--start-from cannot read the weights of {start.path}: it is no BERT-like encoder"
        ) from None
    network = Network(AutoModel.from_config(config, add_pooling_layer=False), len(heads))
    encoder = {name.removeprefix("encoder."): value for name, value in state.items() if name.startswith("encoder.")}
    load_pruned(network.encoder, encoder)
    for name, layer in network.named_modules():
        if layer in network.answering and f"{name}.weight" in state:
            inherit_heads(layer, heads, start.spec.outputs, state[f"{name}.weight"], state[f"{name}.bias"])
    return network, Tokenizer.from_file(str(start.path.with_name(start.spec.encoding_options["tokenizer"])))


class _WordStates(torch.nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        mask = input_ids != PADDING
        with half_precision(input_ids.device):
            states = self.encoder(input_ids * mask, mask).last_hidden_state
        states = torch.cat([self.encoder.get_input_embeddings()(input_ids * mask), states], dim=2)
        inner = mask & mask.roll(-1, 1)
        inner[:, [0, -1]] = False  # The opening and closing tokens are the same for every word.
        return (states * inner[..., None]).sum(dim=1) / inner.sum(dim=1, keepdim=True).clamp(min=1)


def word_vectors(words: Sequence[str], name: str) -> torch.Tensor:
    """What an encoder makes of each word alone, at its input and at its output."""
    encoder, tokenizer = _pretrained(name)
    rows = [np.array(encoding.ids) for encoding in tokenizer.encode_batch_fast(list(words))]
    vectors = torch.from_numpy(predict(_WordStates(encoder).to(best_device()), rows, padding=PADDING))
    return (vectors - vectors.mean(dim=0)) / vectors.std(dim=0).clamp(min=1e-6)
