"""Exports a small transformer for FineTune.java, and compares what comes back with one PyTorch process.

usage: round_trip.py export FOLDER
       round_trip.py compare FOLDER TEXT_FILE
"""

import sys
from pathlib import Path

import torch
from safetensors.torch import load_model
from torch import nn

BYTES = 256
LENGTH = 32
BATCH = 15
EPOCHS = 2


class Layer(nn.Module):
    """Attention with four heads, and then a feed-forward network."""

    def __init__(self, width):
        super().__init__()
        # The true gradient of a key's bias is zero, and Adam would make steps of its rounding.
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width, bias=False))
        self.mix = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x, mask):
        queries, keys, values = self.project(x).unflatten(2, (12, -1)).transpose(1, 2).chunk(3, dim=1)
        heads = nn.functional.scaled_dot_product_attention(queries, keys, values, mask)
        x = x + self.mix(heads.transpose(1, 2).flatten(2))
        return x + self.feed(x)


class Transformer(nn.Module):
    """Predicts a text's next byte. Its output layer shares the embedding's weight."""

    def __init__(self, width=64):
        super().__init__()
        self.embedding = nn.Embedding(BYTES, width)
        self.positions = nn.Parameter(0.02 * torch.randn(LENGTH, width))
        self.layers = nn.ModuleList(Layer(width) for _ in range(2))
        self.output = nn.Linear(width, BYTES, bias=False)
        self.output.weight = self.embedding.weight
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(LENGTH))

    def forward(self, tokens):
        x = self.embedding(tokens) + self.positions
        for layer in self.layers:
            x = layer(x, self.mask)
        return self.output(x)


def new_model():
    torch.manual_seed(0)
    return Transformer()


def export(folder):
    model = new_model()
    torch.jit.script(model).save(folder / "transformer.pt")


def load(folder):
    model = new_model()
    load_model(model, folder / "tuned.safetensors")
    return model


def loss_of(model, samples):
    return nn.functional.cross_entropy(model(samples[:, :-1]).flatten(0, 1), samples[:, 1:].flatten())


def train(model, samples):
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, eps=1e-12, weight_decay=0.1)
    for _ in range(EPOCHS):
        for batch in samples.split(BATCH):
            optimizer.zero_grad()
            loss_of(model, batch).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.5)
            optimizer.step()
    return model


def distance(one, other):
    first, second = (nn.utils.parameters_to_vector(model.parameters()).detach().double() for model in (one, other))
    return float((first - second).norm() / second.norm())


def compare(folder, text_file):
    text = torch.tensor(list(text_file.read_bytes()))
    samples = text[: len(text) // (LENGTH + 1) * (LENGTH + 1)].view(-1, LENGTH + 1)
    tuned, alone = load(folder), train(new_model(), samples)
    rounding = distance(train(new_model().double(), samples), alone)
    print(f"{len(samples)} samples, {EPOCHS * len(samples.split(BATCH))} steps, PyTorch {torch.__version__}")
    for name, model in ("untrained", new_model()), ("two ranks", tuned), ("one PyTorch process", alone):
        print(f"{name}: loss {loss_of(model, samples).item():.6f}, relative distance {distance(model, alone):.1e}")
    print(f"one PyTorch process in float64: relative distance {rounding:.1e}")
    if not distance(tuned, alone) <= 10 * rounding:
        sys.exit("The weights differ by more than ten times what rounding to float32 does.")


if __name__ == "__main__":
    {"export": export, "compare": compare}[sys.argv[1]](*map(Path, sys.argv[2:]))
