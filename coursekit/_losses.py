"""The loss registry of `Tuned`, `compare` and `bootstrap_risk`. Lower is better."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata

from ._errors import InputError, require_choice
from ._typing import FloatArray

type LossName = Literal["squared_error", "absolute_error", "error_rate", "log_loss", "brier", "auc"]
type LossFunction = Callable[[NDArray[Any], NDArray[Any]], ArrayLike]
"""Maps `(y_true, y_pred)` to one loss per row."""
type LossLike = LossName | LossFunction | None


def _compute_log_loss(one_hot: NDArray[np.bool_], probabilities: FloatArray) -> FloatArray:
    eps = np.finfo(probabilities.dtype).eps
    return -np.log(probabilities[..., one_hot].clip(eps, 1 - eps))


def _compute_brier_loss(one_hot: NDArray[np.bool_], probabilities: FloatArray) -> FloatArray:
    # With two classes both columns hold the same error, which by convention counts once.
    return ((probabilities - one_hot) ** 2).sum(axis=-1) / (2 if one_hot.shape[1] == 2 else 1)


def _compute_auc_risk(one_hot: NDArray[np.bool_], scores: FloatArray) -> FloatArray:
    """1 − AUC of each candidate, from the Mann-Whitney rank sum."""
    n_negative, n_positive = one_hot.sum(axis=0)
    if not n_negative or not n_positive:
        raise InputError(
            "loss='auc' is undefined: the test rows hold one class only. Use fewer, stratified "
            "folds, or loss='log_loss'."
        )
    ranks = rankdata(scores[..., 1] if scores.ndim == 3 else scores, axis=1)
    rank_sums = ranks[:, one_hot[:, 0]].sum(axis=1)
    return (rank_sums - n_negative * (n_negative + 1) / 2) / (n_negative * n_positive)


# The first loss of each task is its default.
_REGRESSION_LOSSES: dict[str, LossFunction] = {
    "squared_error": lambda y_true, y_pred: (y_true - y_pred) ** 2,
    "absolute_error": lambda y_true, y_pred: np.abs(y_true - y_pred),
}
_LABEL_LOSSES: dict[str, LossFunction] = {"error_rate": lambda y_true, y_pred: y_true != y_pred}
_SCORE_LOSSES: dict[str, LossFunction] = {
    "log_loss": _compute_log_loss,
    "brier": _compute_brier_loss,
    "auc": _compute_auc_risk,
}
_LOSSES = _REGRESSION_LOSSES | _LABEL_LOSSES | _SCORE_LOSSES
_CALLABLE_HINT = (
    "a function of (y_true, y_pred) that returns one value per row, lower being better, such as "
    "`lambda y_true, y_pred: abs(y_true - y_pred)`"
)


@dataclass(frozen=True)
class Loss:
    """A registered loss (`name`) or a user's `function`. `classes` is None for regression."""

    name: str | None
    classes: NDArray[Any] | None
    function: LossFunction | None = None

    def get_response_method(self, model: object) -> str:
        """Return the name of the method of `model` whose output the loss takes."""
        if self.name not in _SCORE_LOSSES:
            return "predict"
        if self.name == "auc" and hasattr(model, "decision_function"):
            return "decision_function"
        if not hasattr(model, "predict_proba"):
            raise InputError(
                f"loss={self.name!r} needs probabilities, and {type(model).__name__} has no "
                "predict_proba. Choose another loss, or wrap it in CalibratedClassifierCV."
            )
        return "predict_proba"

    def compute_row_losses(self, y_true: NDArray[Any], output: NDArray[Any]) -> FloatArray:
        """Return one loss per row of `output`. The AUC is not a mean over rows, and has none."""
        if self.name == "auc":
            raise InputError("loss='auc' has no value per row. Use 'log_loss' or 'brier'.")
        return self._evaluate(y_true, output[None])[0]

    def compute_risks(self, y_true: NDArray[Any], outputs: NDArray[Any]) -> FloatArray:
        """Return one risk per candidate. `outputs` is candidates × rows [× classes]."""
        values = self._evaluate(y_true, outputs)
        return values if self.name == "auc" else values.mean(axis=1)

    def _evaluate(self, y_true: NDArray[Any], outputs: NDArray[Any]) -> FloatArray:
        if self.name in _SCORE_LOSSES:
            y_true = y_true[:, None] == self.classes
        else:
            outputs = outputs.reshape(len(outputs), len(y_true))  # Some models predict a column.
        if self.function is None:
            return np.asarray(_LOSSES[str(self.name)](y_true, outputs), dtype=float)
        losses = np.array([self.function(y_true, output) for output in outputs], dtype=float)
        # A scalar is refused: minimising accuracy_score would select the worst model.
        if losses.shape != outputs.shape:
            raise InputError(f"loss returned shape {losses.shape[1:]}. Pass {_CALLABLE_HINT}.")
        return losses


def resolve_loss(loss: LossLike, classes: NDArray[Any] | None) -> Loss:
    """Validate `loss` for a target with the sorted `classes`, or for regression if None."""
    names = list(_REGRESSION_LOSSES if classes is None else _LABEL_LOSSES | _SCORE_LOSSES)
    if callable(loss):
        try:
            inspect.signature(loss).bind("y_true", "y_pred")
        except TypeError:
            raise InputError(
                f"loss={loss!r} cannot be called with (y_true, y_pred); a scikit-learn scorer is "
                f"not a loss. Pass one of {names}, or {_CALLABLE_HINT}."
            ) from None
        except ValueError:
            pass  # Some built-in functions have no signature.
        return Loss(None, classes, loss)
    name = names[0] if loss is None else loss
    require_choice(name, names, "loss")
    if name == "auc" and classes is not None and len(classes) != 2:
        raise InputError(
            f"loss='auc' needs two classes, and y has {len(classes)}. Use 'log_loss' or 'brier'."
        )
    return Loss(name, classes)
