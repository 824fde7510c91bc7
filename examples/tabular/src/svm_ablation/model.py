"""The recipe: standardise the features, use an RBF kernel, and tune by cross-validation."""

from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from svm_ablation.config import Config

PENALTIES = [0.1, 1, 10, 100]


def build(config: Config) -> BaseEstimator:
    """Every step is fitted inside the pipeline, so no fold or test row leaks into it."""
    pipeline = Pipeline(
        [
            ("scale", StandardScaler() if config.scale else "passthrough"),
            ("reduce", PCA(config.variance) if config.variance < 1 else "passthrough"),
            ("classify", SVC(kernel=config.kernel)),
        ]
    )
    if not config.tune:
        return pipeline
    folds = StratifiedKFold(3, shuffle=True, random_state=config.seed)
    return GridSearchCV(pipeline, {"classify__C": PENALTIES}, cv=folds)
