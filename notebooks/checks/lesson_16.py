"""Checks for lesson 16, peaks of ozone."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

from coursekit.course.exercises import Exercise, Quiz


def select_alarms(
    peak: np.ndarray,
    score: np.ndarray,
    hit_rate: float,
    round_count: Callable[[float], float] = np.ceil,
) -> np.ndarray:
    """Return the alarms down to the score of the last peak that `hit_rate` requires."""
    required_count = int(round_count(hit_rate * peak.sum()))
    return score >= np.sort(score[peak])[-required_count]


def make_days(peak_pattern: str, score: list[float]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([day == "x" for day in peak_pattern]), np.array(score)


def make_alarm_case(regressor: Any, limit: float, threshold: float, seed: int) -> tuple[Any, ...]:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(90, 2))
    y = 15 + X @ [4, 2] + rng.normal(0, 4, len(X))
    return regressor, X, y, limit, threshold, KFold(3, shuffle=True, random_state=seed)


def compute_peirce(peak: np.ndarray, alarm: np.ndarray) -> float:
    return float(alarm[peak].mean() - alarm[~peak].mean())


def compute_auc(peak: np.ndarray, score: np.ndarray) -> float:
    return float(np.mean(1 + np.sign(np.subtract.outer(1.0 * score[peak], score[~peak]))) / 2)


def evaluate_regressor(
    regressor: Any,
    X: np.ndarray,
    y: np.ndarray,
    limit: float,
    threshold: float,
    cv: KFold,
    *,
    mistake: str | None = None,
) -> tuple[float, float]:
    folds = []
    for train, test in cv.split(X):
        rows = np.arange(len(y)) if mistake == "leakage" else train
        predicted = clone(regressor).fit(X[rows], y[rows]).predict(X[test])
        folds.append(np.array([y[test], predicted]))
    scores = []
    for observed, predicted in [np.hstack(folds)] if mistake == "pooled" else folds:
        peak = observed > (threshold if mistake == "peak at threshold" else limit)
        alarm = predicted > (limit if mistake == "alarm at limit" else threshold)
        ranked = alarm if mistake == "auc of alarms" else predicted
        scores.append((compute_peirce(peak, alarm), compute_auc(peak, ranked)))
    peirce, auc = np.mean(scores, axis=0)
    return (peirce + 1) / 2 if mistake == "unadjusted" else peirce, auc


TEN_DAYS = make_days(".x..x.x.x.", [0.8, 0.9, 0.1, 0.55, 0.6, 0.3, 0.2, 0.05, 0.4, 0.25])
NINE_DAYS = make_days("x..x...x.", [160, 171, 98, 143, 150, 120, 155, 131, 87])

QUESTIONS = [
    Exercise(
        id="16-errors-saved",
        function="errors_saved",
        cases=[(0.9, 0.1, 0.02), (0.6, 0.04, 0.16), (0.75, 0.3, 0.4), (0.5, 0.2, 0.1)],
        expected=lambda hit_rate, false_alarm_rate, prevalence: (
            prevalence * hit_rate - (1 - prevalence) * false_alarm_rate
        ),
        mistakes={
            "This is the Peirce score. An error rate also depends on the prevalence.": (
                lambda tpr, fpr, pi: tpr - fpr
            ),
            "You add 1 − TPR and the FPR, but they are shares of two different classes. Weight "
            "each by the share of its class.": lambda tpr, fpr, pi: pi - (1 - tpr + fpr),
            "You give the two classes the same weight. Their weights are the prevalence and one "
            "minus the prevalence.": lambda tpr, fpr, pi: pi - (1 - tpr + fpr) / 2,
            "This is the forecaster's own error rate. Subtract it from that of the baseline.": (
                lambda tpr, fpr, pi: pi * (1 - tpr) + (1 - pi) * fpr
            ),
            "The sign is reversed: a forecaster who beats the baseline must get a positive "
            "value.": lambda tpr, fpr, pi: (1 - pi) * fpr - pi * tpr,
            "The FPR is a share of the days without a peak, not of all the days.": (
                lambda tpr, fpr, pi: pi * tpr - fpr
            ),
        },
    ),
    Exercise(
        id="16-alarm-level",
        function="alarm_level",
        cases=[(150, 26, 5, 1), (20, 4, 1, 1), (20, 4, 9, 1), (180, 30, 2, 3)],
        expected=lambda limit, sigma, miss_cost, false_alarm_cost: (
            limit - sigma * ndtri(1 / (1 + false_alarm_cost / miss_cost))
        ),
        mistakes={
            "Your threshold moves in the wrong direction. When false negatives cost more, it "
            "must be lower.": lambda limit, sigma, fn, fp: limit + sigma * ndtri(fn / (fn + fp)),
            "This is the threshold on the probability. Convert it to a concentration.": (
                lambda limit, sigma, fn, fp: fp / (fn + fp)
            ),
            "The Gaussian quantile is a number of standard deviations. Multiply it by `sigma`.": (
                lambda limit, sigma, fn, fp: limit + ndtri(fp / (fn + fp))
            ),
            "The ratio of the costs is the threshold on the odds, not on the probability.": (
                lambda limit, sigma, fn, fp: limit + sigma * ndtri(fp / fn)
            ),
            "This is the threshold minus the limit. Return the threshold itself.": (
                lambda limit, sigma, fn, fp: sigma * ndtri(fp / (fn + fp))
            ),
        },
    ),
    Quiz(
        id="16-scattered-curves",
        correct="d",
        why={
            "a": "You would draw 500 curves, as scattered as before. Only their mean would be "
            "more stable.",
            "b": "That removes the forest's own randomness, which is already small. Most of the "
            "scatter comes from which days are in the test set.",
            "c": "A threshold selects one point of a curve. The curve already shows all the "
            "thresholds, and does not move.",
            "d": "The height of a curve is a share of the peaks in the test set. With few peaks, "
            "one difficult day moves it a long way. More peaks give smaller, more stable steps.",
        },
    ),
    Exercise(
        id="16-price-of-hits",
        function="price_of_hits",
        cases=[(*TEN_DAYS, 0.5), (*TEN_DAYS, 0.7), (*TEN_DAYS, 1.0), (*NINE_DAYS, 0.6)],
        expected=lambda peak, score, hit_rate: (
            1 - peak[select_alarms(peak, score, hit_rate)].mean()
        ),
        mistakes={
            "This is the FPR, a share of the days without a peak. Return a share of the "
            "alarms.": lambda peak, score, tpr: select_alarms(peak, score, tpr)[~peak].mean(),
            "This is the share of the alarms that are right, the precision.": (
                lambda peak, score, tpr: peak[select_alarms(peak, score, tpr)].mean()
            ),
            "Your threshold can detect too few peaks. The TPR must reach `hit_rate`.": (
                lambda peak, score, tpr: 1 - peak[select_alarms(peak, score, tpr, np.floor)].mean()
            ),
            "You continue when the TPR equals `hit_rate`. Reaching it is enough.": (
                lambda peak, score, tpr: (
                    1 - peak[select_alarms(peak, score, min(tpr + 1e-9, 1))].mean()
                )
            ),
            "`np.quantile` interpolates between two scores, so its threshold can be too high or "
            "too low. The threshold is the score of one of the peaks.": (
                lambda peak, score, tpr: 1 - peak[score >= np.quantile(score[peak], 1 - tpr)].mean()
            ),
            "You divide the false positives by the number of days, not by the number of alarms.": (
                lambda peak, score, tpr: np.mean(select_alarms(peak, score, tpr) & ~peak)
            ),
        },
    ),
    Quiz(
        id="16-best-threshold",
        correct="b",
        why={
            "a": "The threshold is part of the classifier, like any coefficient. Ask which data "
            "it was chosen on.",
            "b": "The maximum of a noisy curve is partly chance, which new days will not repeat. "
            "Fix the threshold in advance, or tune it inside the training set.",
            "c": "π is best on average, for calibrated probabilities. But on her test set no "
            "threshold, π included, can score more than the one that she chose.",
            "d": "It is true that the TPR and the FPR are each computed within one class. That is "
            "no protection against choosing and scoring on the same observations.",
        },
    ),
    Quiz(
        id="16-two-changes",
        correct="c",
        why={
            "a": "The model is only one of two things that differ between the rows. Read the "
            "column of thresholds.",
            "b": "The Peirce score depends strongly on the threshold. It is the AUC that does not.",
            "c": "The two AUCs are almost equal, so the models rank the days about equally well. "
            "The old model at a threshold of 0.1 might score as much as the new one.",
            "d": "At a threshold of 0.1, even a perfect probability makes more errors than at 0.5. "
            "The error rates differ in their thresholds too, so they do not compare the models.",
        },
    ),
    Exercise(
        id="16-regression-scorers",
        function="evaluate_alarms",
        cases=[
            make_alarm_case(LinearRegression(), limit=20, threshold=17, seed=0),
            make_alarm_case(KNeighborsRegressor(3), limit=18, threshold=15, seed=1),
            make_alarm_case(Ridge(30), limit=19, threshold=16, seed=2),
        ],
        expected=lambda regressor, X, y, limit, threshold, cv: evaluate_regressor(
            regressor, X, y, limit, threshold, cv
        ),
        mistakes={
            "Your AUC is computed from the alarms, which keep only one point of the ROC curve. "
            "Use the predicted concentrations as scores.": partial(
                evaluate_regressor, mistake="auc of alarms"
            ),
            "A peak is an observed value above `limit`. Only the predictions are compared with "
            "`threshold`.": partial(evaluate_regressor, mistake="peak at threshold"),
            "You raise the alarm above `limit`. Compare the predictions with `threshold`.": partial(
                evaluate_regressor, mistake="alarm at limit"
            ),
            "Your first value is the balanced accuracy. The Peirce score needs `adjusted=True`.": (
                partial(evaluate_regressor, mistake="unadjusted")
            ),
            "You pool the predictions of all the folds. Score each fold, and then average.": (
                partial(evaluate_regressor, mistake="pooled")
            ),
            "The regressor has seen the test observations. Fit it again on each training set.": (
                partial(evaluate_regressor, mistake="leakage")
            ),
        },
    ),
]
