"""The benchmarks' convolutions and networks in eager PyTorch.

    pytorch.py convolution | channels_last  INPUTS OUTPUTS SIZE KERNEL
    pytorch.py mlp | cnn | rnn | transformer  [ROUNDS]

Each has the sizes, types, layout and optimiser of the C program of that name.
`channels_last` is the convolution in the layout that suits PyTorch best. It runs
for a second, and prints the median call's or step's seconds on standard error.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

Step = Callable[[], object]


def convolution(layout: torch.memory_format, sizes: Iterable[str]) -> Step:
    inputs, outputs, size, kernel = map(int, sizes)
    image = torch.rand(1, inputs, size, size).contiguous(memory_format=layout)
    weight = torch.rand(outputs, inputs, kernel, kernel)
    weight = weight.contiguous(memory_format=layout)
    bias = torch.rand(outputs)
    return lambda: functional.conv2d(image, weight, bias, padding=kernel // 2).relu_()


def training(optimiser: torch.optim.Optimizer, loss: Callable[[], Tensor]) -> Step:
    def step() -> None:
        optimiser.zero_grad()
        torch.autograd.backward(loss())
        optimiser.step()

    return step


def descent(parameters: Iterable[Tensor], loss: Callable[[], Tensor]) -> Step:
    return training(torch.optim.SGD(parameters, lr=1e-6), loss)


def mlp() -> Step:
    net = nn.Sequential(
        nn.Linear(400, 200, bias=False),
        nn.ReLU(),
        nn.Linear(200, 100, bias=False),
        nn.ReLU(),
        nn.Linear(100, 10, bias=False),
    )
    x, labels = torch.rand(64, 400), torch.randint(10, (64,))
    return descent(net.parameters(), lambda: functional.cross_entropy(net(x), labels))


def cnn() -> Step:
    net = nn.Sequential(
        nn.Conv2d(3, 16, 5, padding=2, bias=False),
        nn.ReLU(),
        nn.AvgPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1, bias=False),
        nn.ReLU(),
    )
    x, wanted = torch.rand(8, 3, 32, 32), torch.rand(8, 32, 16, 16)
    return descent(net.parameters(), lambda: functional.mse_loss(net(x), wanted))


def rnn() -> Step:
    net = nn.RNN(64, 256, bias=False, dtype=torch.double)
    x, wanted = torch.rand(32, 1, 64).double(), torch.rand(32, 1, 256).double()
    return descent(net.parameters(), lambda: functional.mse_loss(net(x)[0], wanted))


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.to_qkv = nn.Sequential(nn.RMSNorm(width), nn.Linear(width, 3 * width))
        self.project = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.RMSNorm(width),
            nn.Linear(width, 4 * width),
            nn.ReLU(),
            nn.Linear(4 * width, width),
        )

    def forward(self, x: Tensor) -> Tensor:
        parts = self.to_qkv(x).view(*x.shape[:2], 3, self.heads, -1)
        query, key, value = parts.permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(
            query, key, value, is_causal=True
        )
        x = x + self.project(mixed.transpose(1, 2).flatten(2))
        out: Tensor = x + self.feed(x)
        return out


def transformer() -> Step:
    vocabulary, context, width = 32, 64, 128
    table = nn.Embedding(vocabulary, width)
    positions = nn.Parameter(torch.rand(context, width) / 10)
    net = nn.Sequential(
        Block(width, 4),
        Block(width, 4),
        nn.RMSNorm(width),
        nn.Linear(width, vocabulary),
    )
    tokens, wanted = torch.randint(vocabulary, (2, 4, context))

    def loss() -> Tensor:
        logits = net(table(tokens) + positions)
        return functional.cross_entropy(logits.flatten(0, 1), wanted.flatten())

    parameters = [*table.parameters(), positions, *net.parameters()]
    return training(torch.optim.Adam(parameters, lr=0.002, fused=True), loss)


def median_seconds(step: Step) -> float:
    seconds = []
    end = time.perf_counter() + 1
    while (start := time.perf_counter()) < end:
        step()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def main(name: str, *sizes: str) -> None:
    networks = {"mlp": mlp, "cnn": cnn, "rnn": rnn, "transformer": transformer}
    layouts = {
        "convolution": torch.contiguous_format,
        "channels_last": torch.channels_last,
    }
    step = convolution(layouts[name], sizes) if name in layouts else networks[name]()
    print(median_seconds(step), file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
