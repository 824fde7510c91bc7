"""Trains a one-hidden-layer digit classifier, with or without shifted copies of its images.

For one seed, both arms get the same split, the same initial weights and the same number of
updates. They differ only in the images that the batches are drawn from.
"""

import argparse
import json
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]

SIDE = 8
HIDDEN = 128
CLASSES = 10
BATCH = 64
LEARNING_RATE = 0.1
MOMENTUM = 0.9
WEIGHT_DECAY = 1e-4


def load_digits() -> tuple[Floats, Labels]:
    rows = np.loadtxt("data/digits.csv.gz", delimiter=",")
    return rows[:, :-1] / 16, rows[:, -1].astype(np.int64)


def with_shifted_copies(images: Floats, labels: Labels, shift: int) -> tuple[Floats, Labels]:
    """Each image, and four copies moved up, down, left and right. What moves in is blank."""
    margins = ((0, 0), (shift, shift), (shift, shift))
    padded = np.pad(images.reshape(-1, SIDE, SIDE), margins)
    corners = [(shift, shift), (0, shift), (2 * shift, shift), (shift, 0), (shift, 2 * shift)]
    copies = [padded[:, top : top + SIDE, left : left + SIDE] for top, left in corners]
    return np.concatenate(copies).reshape(-1, SIDE * SIDE), np.tile(labels, len(corners))


class Network:
    def __init__(self, random: np.random.Generator) -> None:
        self.parameters = [
            random.normal(0, np.sqrt(2 / SIDE**2), (SIDE**2, HIDDEN)),
            np.zeros(HIDDEN),
            random.normal(0, np.sqrt(1 / HIDDEN), (HIDDEN, CLASSES)),
            np.zeros(CLASSES),
        ]

    def forward(self, images: Floats) -> tuple[Floats, Floats]:
        """The hidden layer's activations, and each class's probability."""
        w1, b1, w2, b2 = self.parameters
        hidden = np.maximum(images @ w1 + b1, 0)
        scores = hidden @ w2 + b2
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return hidden, odds / odds.sum(axis=1, keepdims=True)

    def gradients(self, images: Floats, labels: Labels) -> list[Floats]:
        """Of the mean cross-entropy, in the order of `parameters`."""
        hidden, probabilities = self.forward(images)
        at_scores = (probabilities - np.eye(CLASSES)[labels]) / len(labels)
        at_hidden = at_scores @ self.parameters[2].T * (hidden > 0)
        return [images.T @ at_hidden, at_hidden.sum(0), hidden.T @ at_scores, at_scores.sum(0)]

    def accuracy(self, images: Floats, labels: Labels) -> float:
        return float(np.mean(self.forward(images)[1].argmax(axis=1) == labels))


def train(images: Floats, labels: Labels, updates: int, random: np.random.Generator) -> Network:
    """Stochastic gradient descent with momentum, and a learning rate that falls to zero."""
    network = Network(random)
    velocities = [np.zeros_like(parameter) for parameter in network.parameters]
    for update in range(updates):
        batch = random.integers(len(labels), size=BATCH)
        rate = LEARNING_RATE * (1 - update / updates)
        gradients = network.gradients(images[batch], labels[batch])
        for weights, velocity, slope in zip(network.parameters, velocities, gradients, strict=True):
            velocity *= MOMENTUM
            velocity += slope + WEIGHT_DECAY * weights
            weights -= rate * velocity
        if (update + 1) % 1000 == 0:
            print(f"update {update + 1}: training accuracy {network.accuracy(images, labels):.4f}")
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--shift", type=int, required=True, help="in pixels; 0 for plain copies")
    parser.add_argument("--updates", type=int, required=True)
    options = parser.parse_args()

    random = np.random.default_rng(options.seed)
    images, labels = load_digits()
    seen, held_out = np.array_split(random.permutation(len(labels)), 2)
    # With a shift of 0 the copies are plain repeats, so both arms draw the same digits in turn.
    training = with_shifted_copies(images[seen], labels[seen], options.shift)
    network = train(*training, options.updates, random)

    accuracy = network.accuracy(images[held_out], labels[held_out])
    print(f"held-out accuracy {accuracy:.4f}")
    if output := os.environ.get("SCHOLAR_OUTPUT"):
        Path(output, "metrics.json").write_text(json.dumps({"accuracy": accuracy}))


if __name__ == "__main__":
    main()
