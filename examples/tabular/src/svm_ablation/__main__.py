"""Fits one variant of the recipe on half of a data set, and prints its accuracy on the rest."""

import sys

from sklearn import datasets
from sklearn.model_selection import train_test_split

from svm_ablation.config import Config
from svm_ablation.model import build

LOADERS = {
    "wine": datasets.load_wine,
    "cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
}


def main() -> None:
    config = Config.parse(sys.argv[1:])
    features, labels = LOADERS[config.dataset](return_X_y=True)
    train_x, test_x, train_y, test_y = train_test_split(
        features, labels, test_size=0.5, stratify=labels, random_state=config.seed
    )
    model = build(config).fit(train_x, train_y)
    print(config)
    print(f"test accuracy: {100 * model.score(test_x, test_y):.4f}")


if __name__ == "__main__":
    main()
