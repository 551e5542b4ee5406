"""What the forest and the network have in common: validation, target encoding and batched fits."""

from abc import ABC, abstractmethod
from collections import defaultdict
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._typing import FloatArray
from ..model_selection.data import Fold


def standardize_response(y: FloatArray) -> tuple[FloatArray, float, float]:
    """Return the standardised response, its mean and its scale."""
    mean, scale = y.mean(), y.std() or 1.0
    # Multiples of 2**-40 add exactly, so rounding cannot break a tie between a tree's splits.
    return np.round((y - mean) / scale * 2.0**40) / 2.0**40, mean, scale


class BatchEstimator(BaseEstimator, ABC):
    """An estimator of the mean of encoded targets, whose candidates are fitted together."""

    _batched_parameters: ClassVar[set[str]]
    """Candidates that differ only in these parameters form one batch."""

    @abstractmethod
    def _fit_batch(self, models: list[Self], X: FloatArray, targets: FloatArray) -> None:
        """Fit `models` in place. All but their batched parameters equal those of `self`."""

    @abstractmethod
    def _predict_targets(self, X: FloatArray) -> FloatArray:
        """Return the estimated mean of the encoded targets, (n_samples, n_outputs)."""

    @abstractmethod
    def _encode_targets(self, y: NDArray[Any]) -> FloatArray: ...

    @abstractmethod
    def _decode_targets(self, means: FloatArray, method: str) -> NDArray[Any]: ...

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers.
        y : array-like of shape (n_samples,)
            The response, or the class labels.

        Returns
        -------
        self
        """
        features, target = validate_data(self, X, y, dtype=float)
        self._fit_batch([self], features, self._encode_targets(target))
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Predict the response, or the most probable class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._predict(X, "predict")

    def predict_candidates(
        self, candidates: list[dict[str, Any]], fold: Fold, method: str
    ) -> NDArray[Any]:
        """Return the candidates' stacked outputs of `method`: the protocol of `Tuned`."""
        models = self._fit_candidates(candidates, fold.X_train, fold.y_train)
        X = validate_data(models[0], fold.X_test, dtype=float, reset=False)
        return np.stack([m._decode_targets(m._predict_targets(X), method) for m in models])

    def _fit_candidates(
        self, candidates: list[dict[str, Any]], X: ArrayLike, y: ArrayLike
    ) -> list[Self]:
        template = copy(self)
        features, target = validate_data(template, X, y, dtype=float)
        targets = template._encode_targets(target)
        models = [copy(template).set_params(**candidate) for candidate in candidates]
        batches = defaultdict(list)
        for model, candidate in zip(models, candidates, strict=True):
            # The repr distinguishes max_features=1 from max_features=1.0.
            key = [item for item in candidate.items() if item[0] not in self._batched_parameters]
            batches[repr(key)].append(model)
        for batch in batches.values():
            batch[0]._fit_batch(batch, features, targets)
        return models

    def _predict(self, X: ArrayLike, method: str) -> NDArray[Any]:
        check_is_fitted(self)
        features = validate_data(self, X, dtype=float, reset=False)
        return self._decode_targets(self._predict_targets(features), method)


class BatchRegressor(RegressorMixin, BatchEstimator):
    """Fits the standardised response, so that its unit and offset have no effect."""

    def _encode_targets(self, y: NDArray[Any]) -> FloatArray:
        targets, self.mean_, self.scale_ = standardize_response(y.astype(float))
        return targets[:, None]

    def _decode_targets(self, means: FloatArray, method: str) -> FloatArray:
        return self.mean_ + self.scale_ * means[:, 0]


class BatchClassifier(ClassifierMixin, BatchEstimator):
    """Fits one indicator per class, or a single indicator for two classes."""

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Predict the probability of each class in `classes_`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._predict(X, "predict_proba")

    def _encode_targets(self, y: NDArray[Any]) -> FloatArray:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        indicators = np.eye(len(self.classes_))
        return indicators[codes, 1:] if len(self.classes_) == 2 else indicators[codes]

    def _decode_targets(self, means: FloatArray, method: str) -> NDArray[Any]:
        probabilities = np.hstack([1 - means, means]) if len(self.classes_) == 2 else means
        return self.classes_[probabilities.argmax(axis=1)] if method == "predict" else probabilities
