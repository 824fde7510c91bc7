import runpy
from importlib.resources import files

import numpy as np
import pytest

train = runpy.run_path(str(files("scholar.demo") / "digits/train.py"))


def test_the_gradients_are_those_of_the_loss():
    random = np.random.default_rng(0)
    network, images, labels = train["Network"](random), random.random((5, 64)), np.arange(5)

    def loss():
        return -np.log(network.forward(images)[1][np.arange(5), labels]).mean()

    for weights, slope in zip(network.parameters, network.gradients(images, labels), strict=True):
        step, before = random.normal(0, 1e-8, weights.shape), loss()
        weights += step
        assert loss() - before == pytest.approx((slope * step).sum(), rel=1e-3)


def test_copies_move_one_pixel_each_way_and_keep_their_labels():
    image = np.zeros((1, 8, 8))
    image[0, 3, 4] = 1
    copies, labels = train["with_shifted_copies"](image.reshape(1, 64), np.array([7]), 1)
    lit = {divmod(int(copy.argmax()), 8) for copy in copies}
    assert (lit, list(labels)) == ({(3, 4), (2, 4), (4, 4), (3, 3), (3, 5)}, [7] * 5)
    repeats, _ = train["with_shifted_copies"](image.reshape(1, 64), np.array([7]), 0)
    assert (repeats == image.reshape(1, 64)).all()
