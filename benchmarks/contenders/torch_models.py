"""The networks and models in PyTorch, each as the outputs for a batch."""

import torch
from torch.nn import functional

from benchmarks.models import Convolutional, Embedded, Gpt, Recurrent
from benchmarks.networks import Network, forward


def tensor(array):
    """A copy. Images and kernels keep their channels last, which makes convolutions half as quick again."""
    copy = torch.tensor(array)
    return copy.to(memory_format=torch.channels_last) if copy.ndim == 4 else copy


def dense(work, weights, X):
    return forward(weights, X, functional.linear, {"relu": torch.relu_, "tanh": torch.tanh_}[work.activation])


def transformer(work, weights, tokens):
    def unit_length(x):
        return functional.rms_norm(x, (work.width,), eps=1e-6)

    letters, places, *blocks, readout = weights
    x = functional.embedding(tokens, letters) + places
    for start in range(0, len(blocks), 6):
        *projections, mix, widen, narrow = blocks[start : start + 6]
        parts = functional.linear(unit_length(x), torch.cat(projections)).unflatten(2, (3, work.heads, -1))
        heard = functional.scaled_dot_product_attention(*parts.permute(2, 0, 3, 1, 4), is_causal=True)
        x = x + functional.linear(heard.transpose(1, 2).flatten(2), mix)
        x = x + functional.linear(functional.linear(unit_length(x), widen).relu_(), narrow)
    return functional.linear(x, readout)


def embedded(work, weights, tokens):
    hidden = functional.linear(functional.embedding(tokens, weights[0]).flatten(1), *weights[1:3]).tanh_()
    return functional.linear(hidden, *weights[3:])


def recurrent(work, weights, X):
    """`torch.gru` is what `torch.nn.GRU` calls."""
    options = {"has_biases": True, "num_layers": 1, "dropout": 0, "train": True, "bidirectional": False}
    _, last = torch.gru(X, X.new_zeros(1, len(X), work.hidden), weights[:4], batch_first=True, **options)
    return functional.linear(last[0], *weights[4:])


def convolutional(work, weights, x):
    for kernel, bias in (weights[:2], weights[2:4]):
        x = functional.max_pool2d(functional.conv2d(x, kernel, bias), 2).relu_()
    return functional.linear(x.flatten(1), *weights[4:])


OUTPUTS = {Network: dense, Gpt: transformer, Embedded: embedded, Recurrent: recurrent, Convolutional: convolutional}


def loss(work, outputs, targets):
    if isinstance(work, Gpt):
        losses = functional.cross_entropy(outputs.flatten(0, 1), targets.flatten(), ignore_index=-1, reduction="none")
        return (losses.view_as(targets).sum(1) / (targets >= 0).sum(1)).mean()
    if work.classifies:
        return functional.cross_entropy(outputs, targets)
    return 0.5 * functional.mse_loss(outputs.squeeze(1), targets)
