"""Writes the TorchScript modules that the tests load. Run it in their folder, under src/test/resources."""

import io
import zipfile

import torch
from torch import nn


class Tied(nn.Module):
    """The decoder's weight is the encoder's."""

    def __init__(self):
        super().__init__()
        self.encoder = nn.Linear(3, 3)
        self.decoder = nn.Linear(3, 3)
        self.decoder.weight = self.encoder.weight

    def forward(self, x):
        return self.decoder(torch.tanh(self.encoder(x)))


class Buffered(nn.Module):
    """Has buffers that change in place, one that is replaced, and constants of awkward kinds."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3))
        self.register_buffer("level", torch.zeros(3))
        self.register_buffer("positions", torch.arange(4).expand(2, 4))
        self.register_buffer("phases", torch.polar(torch.ones(2), torch.arange(2.0)))
        self.register_buffer("offsets", torch.tensor([-1, -100], dtype=torch.int16))
        self.register_buffer("mask", torch.tensor([0.0, float("-inf")]))

    def forward(self, x):
        if self.training:
            self.level = 0.5 * self.level + 0.5 * x.mean(0)
        return self.layers(x)


class Narrow(nn.Module):
    """Scales its input by a bfloat16 weight."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(3, dtype=torch.bfloat16))

    def forward(self, x):
        return x * self.weight.float()


class Recurrent(nn.Module):
    """Carries a state for each sample from batch to batch, and has a sparse buffer and one with a German name."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 3)
        self.hidden = torch.zeros(1, 3)
        self.register_buffer("edges", torch.eye(3).to_sparse())
        self.register_buffer("größe", torch.ones(1))

    def forward(self, x):
        y = torch.tanh(self.layer(torch.sparse.mm(self.edges, x.t()).t()) + self.hidden)
        self.hidden = y.detach()
        return y


torch.manual_seed(1)
for module in Tied(), Buffered(), Narrow(), Recurrent():
    saved = io.BytesIO()
    torch.jit.save(torch.jit.script(module), saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(type(module).__name__.lower() + ".pt", "w") as target:
        for entry in source.infolist():
            if not entry.filename.endswith(".debug_pkl"):  # These hold the paths of the source files.
                target.writestr(entry, source.read(entry))
