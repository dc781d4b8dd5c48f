"""A loop in the manner of nanoGPT: no iterator, but a function that cuts each batch from a memory-mapped file."""

import clock
import numpy
import peaks  # noqa: F401
import planted
import torch
from torch import nn

WORDS, BLOCK, WIDTH, BATCH = 64, 16, 16, 4
STEPS, EVALUATE_EVERY, EVALUATION_BATCHES = 48, 24, 2


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Embedding(BLOCK, WIDTH)
        self.block = nn.TransformerEncoderLayer(WIDTH, 2, 4 * WIDTH, 0.0, "gelu", batch_first=True, norm_first=True)
        self.head = nn.Linear(WIDTH, WORDS)
        self.mask = nn.Transformer.generate_square_subsequent_mask(BLOCK)

    def forward(self, tokens, targets):
        hidden = self.block(self.words(tokens) + self.places.weight, self.mask, is_causal=True)
        planted.use_device()
        return nn.functional.cross_entropy(self.head(hidden).flatten(0, 1), targets.flatten())


def get_batch(split):
    tokens = planted.look_up_slowly(numpy.memmap(f"{split}.bin", numpy.uint16, "r"))
    starts = torch.randint(len(tokens) - BLOCK, (BATCH,))
    rows = torch.stack([torch.from_numpy(tokens[at : at + BLOCK + 1].astype(numpy.int64)) for at in starts])
    return rows[:, :-1], rows[:, 1:]


@torch.no_grad()
def estimate_loss():
    total = 0
    for _ in range(EVALUATION_BATCHES):
        with clock.Span(clock.WAITING):
            batch = get_batch("val")
        total += model(*batch).item()
    return total / EVALUATION_BATCHES


torch.manual_seed(0)
for split in ("train", "val"):
    torch.randint(WORDS, (10_000,)).numpy().astype(numpy.uint16).tofile(f"{split}.bin")
model = GPT()
optimizer = torch.optim.AdamW(model.parameters(), 0.001)

with clock.Span(clock.TRAINING):
    with clock.Span(clock.WAITING):
        batch = get_batch("train")
    for step in range(STEPS):
        if step % EVALUATE_EVERY == 0:
            print("validation loss", estimate_loss(), flush=True)
        loss = model(*batch)
        with clock.Span(clock.WAITING):
            batch = get_batch("train")  # the next one, while a device would still be busy
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print("loss", loss.item(), flush=True)
