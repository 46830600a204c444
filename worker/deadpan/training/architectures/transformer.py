"""A pretrained encoder, fine-tuned whole, with its mean token state under the heads."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from deadpan.classify.bundle import GRAPH
from deadpan.classify.encodings.tokens import Tokens
from deadpan.classify.heads import HEADS
from deadpan.errors import DeadpanError, first_line
from deadpan.training.architectures import Exported
from deadpan.training.architectures.device import best_device, half_precision
from deadpan.training.architectures.objective import Objective
from deadpan.training.architectures.token_table import TokenTable
from deadpan.training.graphs.export import export_module
from deadpan.training.settings import FitSettings
from deadpan.tuning.examples import Examples

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LONGEST_INPUT = 96
CONTEXT_CHARACTERS = 160

# Quantisation looks at one post to learn which channels carry outsized values.
_TYPICAL_POST = (
    "Oh great, the 7:40 is cancelled again... ¡Qué suerte la mía! Grazie mille, davvero un ottimo servizio 🙃"
)


class Network(torch.nn.Module):
    def __init__(self, encoder: str) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(encoder, use_safetensors=True, dtype=torch.float32)
        self.heads = torch.nn.Linear(self.encoder.config.hidden_size, len(HEADS))
        torch.nn.init.normal_(self.heads.weight, std=0.02)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor | None = None) -> torch.Tensor:
        states = self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        if attention_mask is None:
            pooled = states.mean(dim=1)
        else:
            pooled = (states * attention_mask[..., None]).sum(dim=1) / attention_mask.sum(dim=1, keepdim=True)
        logits: torch.Tensor = self.heads(pooled)
        return logits


@dataclass
class TrainedTransformer:
    network: Network
    tokenizer: Tokenizer
    padding: int
    heads: Sequence[str] = HEADS
    uses_context: bool = False

    def tokens(self, texts: Sequence[str], contexts: Sequence[str | None]) -> TokenTable:
        ids = Tokens(self.tokenizer, CONTEXT_CHARACTERS).ids_in_parallel(texts, contexts)
        return TokenTable(ids, self.padding, best_device())

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None]) -> NDArray[np.float32]:
        return self.table_logits(self.tokens(texts, contexts if self.uses_context else [None] * len(texts)))

    @torch.no_grad()
    def table_logits(self, table: TokenTable) -> NDArray[np.float32]:
        device = best_device()
        network, logits = self.network.to(device).eval(), torch.empty(len(table.lengths), len(HEADS), device=device)
        with half_precision(device):
            for batch in table.batches(np.arange(len(logits)), 1024 if device.type == "cuda" else 32):
                rows, ids, mask = table.take(batch)
                logits[rows] = network(ids, mask).float()
        return logits.cpu().numpy()

    def export(self, folder: Path) -> Exported:
        example = torch.tensor([self.tokenizer.encode(_TYPICAL_POST).ids])
        export_module(self.network, {"input_ids": example}, folder / GRAPH, int8=True)
        self.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
        options = {"tokenizer": "tokenizer.json", "context_characters": CONTEXT_CHARACTERS}
        return Exported("tokens", options, self.uses_context, tolerance=0.05)


def load_pretrained(encoder: str, checkpoint: Path | None = None) -> TrainedTransformer:
    try:
        network, pretrained = Network(encoder), AutoTokenizer.from_pretrained(encoder)
    except (OSError, ValueError) as error:
        raise DeadpanError(f"cannot load the encoder {encoder}: {first_line(error)}") from None
    if checkpoint is not None:
        network.load_state_dict(torch.load(checkpoint, map_location="cpu", weights_only=True))
    tokenizer = pretrained.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(LONGEST_INPUT)
    return TrainedTransformer(network, tokenizer, pretrained.pad_token_id or 0)


def fit(train: Examples, dev: Examples, settings: FitSettings) -> TrainedTransformer:
    torch.manual_seed(settings.seed)
    finished = settings.checkpoint if settings.checkpoint and settings.checkpoint.exists() else None
    trained = load_pretrained(settings.encoder or DEFAULT_ENCODER, finished)
    trained.uses_context = any(train.contexts)
    if finished:
        return trained

    device, random = best_device(), np.random.default_rng(settings.seed)
    # A parent is never required, so a third of the rows that have one are learned without it.
    contexts = [c if draw > 1 / 3 else None for c, draw in zip(train.contexts, random.random(len(train)), strict=True)]
    table, objective = trained.tokens(train.texts, contexts), Objective.of(train, device)
    size = settings.batch_size or 32
    batches = [batch for _ in range(settings.epochs or 3) for batch in table.epoch(train.corpora, size, random)]
    network = trained.network.to(device).train()
    rate = settings.learning_rate or 5e-5
    # At the encoder's pace the heads would stay so small that sure and very sure posts scored alike.
    groups = [{"params": network.encoder.parameters()}, {"params": network.heads.parameters(), "lr": 10 * rate}]
    optimiser = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, len(batches) // 15, len(batches))
    for batch in tqdm(batches, desc="fine-tuning", mininterval=5):
        rows, ids, mask = table.take(batch)
        with half_precision(device):
            logits = network(ids, mask)
        (objective(logits, rows) / size).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    if settings.checkpoint:
        torch.save(network.state_dict(), settings.checkpoint)
    return trained
