"""Layers for images, which have the shape `(channels, height, width)`."""

from __future__ import annotations

from typing import Any

from autograd import where
from autograd.arrays.interface import run
from autograd.arrays.loops.elements import copy_into
from autograd.functions.named import named
from autograd.support.arguments import count
from autograd.support.recording import scalar_loops, takes_stored
from nn.layers.base import BuiltIn, Numbers, Sizes, Weighted, generator, matrix
from nn.looping import example, zeros

_RESHAPE = "put the channels first, as in image.reshape(1, 28, 28) or image.transpose(2, 0, 1)"


@scalar_loops
def padded(image: Any, padding: int) -> Any:
    """The image in a frame of zeros."""
    channels, height, width = image.shape
    out = zeros(channels, height + 2 * padding, width + 2 * padding)
    copy_into(out[:, padding : padding + height, padding : padding + width], image)
    return out


@scalar_loops
def convolve(kernels: Any, bias: Any, image: Any, stride: int, height: int, width: int) -> Any:
    """Each pixel of the result is a weighted sum over a square of the image, with the same weights everywhere."""
    nout, nin, size, _ = kernels.shape
    out = zeros(nout, height, width)
    for k in range(nout):
        for c in range(nin):
            for i in range(size):
                for j in range(size):
                    for y in range(height):
                        for x in range(width):
                            out[k, y, x] += kernels[k, c, i, j] * image[c, y * stride + i, x * stride + j]
    for k in range(nout):
        for y in range(height):
            for x in range(width):
                out[k, y, x] += bias[k]
    return out


@scalar_loops
def pool(image: Any, size: int, channels: int, height: int, width: int) -> Any:
    out = zeros(channels, height, width)
    for c in range(channels):
        for y in range(height):
            for x in range(width):
                best = image[c, y * size, x * size]
                for i in range(size):
                    for j in range(size):
                        pixel = image[c, y * size + i, x * size + j]
                        best = where((pixel > best) | (pixel != pixel), pixel, best)  # a NaN must not be hidden
                out[c, y, x] = best
    return out


def _positions(layer: Any, shape: Sizes, stride: int, padding: int = 0) -> Sizes:
    """How often the layer's square fits down and across an image."""
    layer._require_shape(shape, "an image", _RESHAPE)
    if any(type(n) is int and n + 2 * padding < layer.size for n in shape[1:]):
        raise ValueError(f"{layer!r} got an image of shape {shape}, too small for its square; use a smaller size.")
    return tuple((n + 2 * padding - layer.size) // stride + 1 if type(n) is int else n for n in shape[1:])


class Conv2d(Weighted):
    """Slides `nout` kernels of `size` × `size` over an image of `nin` channels. It has no activation.

    >>> import numpy as np
    >>> Conv2d(1, 4, 3, stride=2, padding=1)(np.ones((1, 8, 8))).shape
    (4, 4, 4)
    """

    _settings = ("nin", "nout", "size", "stride", "padding")
    weight = Numbers(lambda self: (self.nout, self.nin, self.size, self.size))
    bias = Numbers(lambda self: (self.nout,), is_bias=True)

    def __init__(
        self,
        nin: int,
        nout: int,
        size: int,
        stride: int = 1,
        padding: int = 0,
        seed: Any = None,
        dtype: Any = "float64",
    ) -> None:
        self.nin, self.nout = count(nin, "The number of input channels"), count(nout, "The number of output channels")
        self.size, self.stride = count(size, "The size"), count(stride, "The stride")
        self.padding, inputs = count(padding, "The padding", least=0), self.nin * self.size**2
        self._span = matrix(generator(seed).uniform(-(inputs**-0.5), inputs**-0.5, (self.nout, inputs + 1)), dtype)

    def _input_shape(self) -> Sizes:
        return self.nin, "height", "width"

    def _output_shape(self, shape: Sizes) -> Sizes:
        return self.nout, *_positions(self, shape, self.stride, self.padding)

    @takes_stored
    def __call__(self, image: Any) -> Any:
        image, w = example(image, "Conv2d"), self._span.weights.values()
        _, height, width = self._output_shape(image.shape)
        kernels = w[:, :-1].reshape(self.nout, self.nin, self.size, self.size)
        framed = run(padded, image, self.padding) if self.padding else image
        out = run(convolve, kernels, w[:, -1], framed, self.stride, height, width)
        return named("Conv2d", out, {"stride": self.stride, "padding": self.padding}, image=image)


class MaxPool2d(BuiltIn):
    """The largest pixel of each square of `size` × `size`. Rows and columns that fill no square are left out.

    Of pixels that tie, the first gets the whole gradient.
    """

    _settings = ("size",)

    def __init__(self, size: int) -> None:
        self.size = count(size, "The size")

    def _input_shape(self) -> Sizes:
        return "channels", "height", "width"

    def _output_shape(self, shape: Sizes) -> Sizes:
        return *shape[:1], *_positions(self, shape, self.size)

    @takes_stored
    def __call__(self, image: Any) -> Any:
        image = example(image, "MaxPool2d")
        out = run(pool, image, self.size, *self._output_shape(image.shape))
        return named("MaxPool2d", out, {"size": self.size}, image=image)
