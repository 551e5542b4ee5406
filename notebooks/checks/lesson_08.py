"""Checks for lesson 08, cost-sensitive learning."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from coursekit.course.exercises import BehaviorExercise, Exercise, Quiz, require

NAN = np.nan

UNFITTED_HINT = "Return a fitted classifier, with the methods `predict` and `predict_proba`."
IGNORED_COSTS_HINT = "Your `predict` ignores the costs: it acts as if both errors cost the same."
SWAPPED_COSTS_HINT = (
    "The two costs are swapped. A costly false negative should lower the threshold."
)
BALANCED_HINT = (
    "Your decisions assume a cost ratio of about N/P, as balancing does. Use `c_fn` and `c_fp`."
)
DOUBLE_COSTS_HINT = "The costs count twice. Do not weight a class and also move the threshold."
DISTORTED_HINT = (
    "The decisions are good, but the probabilities are distorted, as weights and resampling do. "
    "Which method leaves `predict_proba` unchanged?"
)


def compute_total_cost(yes: Any, no: Any, c_fn: float, c_fp: float, threshold: float) -> float:
    is_predicted_positive = yes / (yes + no) >= threshold
    return float(c_fp * no[is_predicted_positive].sum() + c_fn * yes[~is_predicted_positive].sum())


def scale_odds(p: Any, factor: float) -> Any:
    return factor * p / (factor * p + 1 - p)


def compute_leaf_rates(branch: Any, y: Any, weight: Any, shares: Any) -> tuple[float, ...]:
    """Return each leaf's positive rate, given its `shares` of the rows where `branch` is NaN."""
    is_missing, yes = np.isnan(branch), weight * y
    return tuple(
        (yes[branch == side].sum() + share * yes[is_missing].sum())
        / (weight[branch == side].sum() + share * weight[is_missing].sum())
        for side, share in enumerate(shares)
    )


def compute_known_shares(branch: Any, weight: Any) -> Any:
    known = ~np.isnan(branch)
    return np.bincount(branch[known].astype(int), weight[known]) / weight[known].sum()


def make_array_cases(*cases: tuple[Any, ...]) -> list[tuple[Any, ...]]:
    return [tuple(np.array(v) if isinstance(v, list) else v for v in case) for case in cases]


def compute_mean_cost(y: Any, predicted: Any, c_fn: float, c_fp: float) -> float:
    """`y` holds 0s and 1s, or the true probabilities for the expected cost."""
    return float(np.mean(np.where(predicted, c_fp * (1 - y), c_fn * y)))


def diagnose_decisions(predicted: Any, probabilities: Any, cost_ratio: float) -> str:
    """Return the hint for the mistaken cost ratio whose decisions match `predicted`, if any."""
    prevalence = probabilities.mean()
    ratios = {
        IGNORED_COSTS_HINT: 1,
        SWAPPED_COSTS_HINT: 1 / cost_ratio,
        BALANCED_HINT: (1 - prevalence) / prevalence,
        DOUBLE_COSTS_HINT: cost_ratio**2,
    }
    for hint, ratio in ratios.items():
        if np.mean(predicted != (probabilities >= 1 / (1 + ratio))) < 0.04:
            return hint
    return "The cost of `predict` is too high. Check the threshold, and use a logistic regression."


def verify_cost_sensitive_model(fit_model: Callable[..., Any]) -> str:
    generator = np.random.default_rng(0)
    for c_fn, c_fp, intercept in [(20, 1, -2), (2, 12, -0.5)]:
        X, X_test = generator.normal(size=(2, 5000, 2))
        coefficients = generator.permutation([2.2, -1.0])
        y = generator.binomial(1, expit(intercept + X @ coefficients))
        probabilities = expit(intercept + X_test @ coefficients)

        model = fit_model(X, y, c_fn, c_fp)
        require(hasattr(model, "classes_") and hasattr(model, "predict_proba"), UNFITTED_HINT)
        predicted = model.predict(X_test)
        cost = compute_mean_cost(probabilities, predicted, c_fn, c_fp)
        min_cost = np.minimum(c_fn * probabilities, c_fp * (1 - probabilities)).mean()
        require(
            cost <= 1.15 * min_cost,
            diagnose_decisions(predicted, probabilities, c_fn / c_fp),
            f"c_fn={c_fn}, c_fp={c_fp}: cost {cost:.3f}, lowest possible {min_cost:.3f}",
        )
        mean_probability = model.predict_proba(X_test)[:, 1].mean()
        require(
            abs(mean_probability - probabilities.mean()) <= 0.05,
            DISTORTED_HINT,
            f"mean probability {mean_probability:.3f}, prevalence {probabilities.mean():.3f}",
        )
    return "The cost is close to the lowest possible, and the probabilities are not distorted."


def fit_logistic(X: Any, y: Any, threshold: float = 0.5, class_weight: Any = None) -> Any:
    model = LogisticRegression(class_weight=class_weight)
    return FixedThresholdClassifier(model, threshold=threshold).fit(X, y)


def fit_tuned_threshold(X: Any, y: Any, c_fn: float, c_fp: float) -> Any:
    scorer = make_scorer(compute_mean_cost, greater_is_better=False, c_fn=c_fn, c_fp=c_fp)
    return TunedThresholdClassifierCV(LogisticRegression(), scoring=scorer).fit(X, y)


QUESTIONS = [
    Quiz(
        id="08-spam-filter",
        correct="b",
        why={
            "a": "That makes errors on spam costly, so the filter would delete more messages. On "
            "which class does the costly error happen?",
            "b": "The costly error is a false positive, made on a real message, so real messages "
            "get the weight. A threshold of 20/21 with no weights would do the same job.",
            "c": "Each change is right alone, but their effects multiply. This filter acts as if a "
            "lost message cost 400 spams.",
            "d": "A low threshold calls more messages spam. That suits a costly false negative, "
            "but here the false positive is the costly error.",
        },
    ),
    Exercise(
        id="08-leaf-bill",
        function="leaf_bill",
        cases=make_array_cases(
            ([6, 6, 4, 2], [4, 14, 26, 38], 10, 1),
            ([9, 5, 1], [1, 3, 8], 2, 5),
            ([3, 0, 7], [7, 12, 2], 4, 3),
        ),
        expected=lambda yes, no, c_fn, c_fp: compute_total_cost(
            yes, no, c_fn, c_fp, c_fp / (c_fp + c_fn)
        ),
        mistakes={
            "Your leaves predict the majority class. Each should predict the class that "
            "costs less.": lambda yes, no, c_fn, c_fp: compute_total_cost(yes, no, c_fn, c_fp, 0.5),
            "The two costs are swapped. A false negative is an error on a positive.": (
                lambda yes, no, c_fn, c_fp: np.minimum(c_fp * yes, c_fn * no).sum()
            ),
            "You predict one class for the whole tree. Each leaf chooses its own.": (
                lambda yes, no, c_fn, c_fp: min(c_fn * yes.sum(), c_fp * no.sum())
            ),
            "Your threshold is reversed: a costly false negative should lower it.": (
                lambda yes, no, c_fn, c_fp: compute_total_cost(
                    yes, no, c_fn, c_fp, c_fn / (c_fp + c_fn)
                )
            ),
        },
    ),
    Exercise(
        id="08-move-prior",
        function="move_prior",
        cases=make_array_cases(
            ([0.5, 0.9, 0.2], 0.5, 0.1), ([0.3, 0.6], 0.3, 0.02), ([0.1, 0.45, 0.8], 0.2, 0.6)
        ),
        expected=lambda p, trained, actual: (
            (p * actual / trained) / (p * actual / trained + (1 - p) * (1 - actual) / (1 - trained))
        ),
        mistakes={
            "You rescale the probability itself, which can take it above 1. It is the odds that "
            "were multiplied.": lambda p, trained, actual: p * actual / trained,
            "This is right for a balanced sample only. Use `trained` too.": (
                lambda p, trained, actual: scale_odds(p, actual / (1 - actual))
            ),
            "Your factor is a ratio of two shares. It should be a ratio of two odds.": (
                lambda p, trained, actual: scale_odds(p, actual / trained)
            ),
            "You distort the probabilities a second time. If positives are rarer in the "
            "population, every probability should fall.": lambda p, trained, actual: scale_odds(
                p, trained / (1 - trained) * (1 - actual) / actual
            ),
        },
    ),
    Quiz(
        id="08-balanced",
        correct="a",
        why={
            "a": "Balancing multiplied the odds by 99, which is like lowering the threshold to "
            "1/100. The FPR will have risen too. Compare the curves, not one rate.",
            "b": "It has seen the same frauds more often, and a copy adds no information. What did "
            "oversampling do to the AUC on the bank's data?",
            "c": "That happens when the copies are made before the split. Here only the "
            "training set was balanced, and no data leakage is needed to explain the rise.",
            "d": "They now describe a population in which half of all payments are frauds, so they "
            "are far too high.",
        },
    ),
    Exercise(
        id="08-split-rates",
        function="split_rates",
        cases=make_array_cases(
            ([0, 0, 0, 1, NAN], [1, 0, 0, 0, 1], [1.0, 1.0, 1.0, 1.0, 1.0]),
            ([0, 0, 1, 1, 1, NAN, NAN], [1, 0, 0, 0, 1, 1, 0], [10.0, 1, 1, 1, 10, 10, 1]),
            ([1, NAN, 0, 1, 0], [1, 0, 1, 0, 0], [0.5, 2.0, 3.0, 0.25, 1.0]),
        ),
        expected=lambda branch, y, weight: compute_leaf_rates(
            branch, y, weight, compute_known_shares(branch, weight)
        ),
        mistakes={
            "The observations with a missing value have been dropped. A fraction of each belongs "
            "in both leaves. Find them with `np.isnan`, since `== np.nan` is never true.": (
                lambda branch, y, weight: compute_leaf_rates(branch, y, weight, (0, 0))
            ),
            "You divide each missing value equally. The side with more weight should get more.": (
                lambda branch, y, weight: compute_leaf_rates(branch, y, weight, (0.5, 0.5))
            ),
            "An observation with a missing value keeps its full weight in both leaves.": (
                lambda branch, y, weight: compute_leaf_rates(branch, y, weight, (1, 1))
            ),
            "Your shares count the known observations on each side. Add up their weights.": (
                lambda branch, y, weight: compute_leaf_rates(
                    branch, y, weight, compute_known_shares(branch, np.ones(len(y)))
                )
            ),
        },
    ),
    Exercise(
        id="08-cheapest-actions",
        function="cheapest_actions",
        cases=make_array_cases(
            (
                [[0.6, 0.25, 0.15], [0.95, 0.04, 0.01], [0.1, 0.5, 0.4]],
                [[0, 1, 5], [3, 0, 2], [20, 8, 0]],
            ),
            ([[0.98, 0.02], [0.6, 0.4], [0.05, 0.95]], [[0, 6, 1], [10, 0, 1]]),
            ([[0.8, 0.2], [0.3, 0.7], [0.95, 0.05], [0.6, 0.4]], [[0, 1], [9, 0]]),
        ),
        expected=lambda probabilities, prices: [
            min(range(prices.shape[1]), key=lambda action: (row * prices[:, action]).sum())
            for row in probabilities
        ],
        mistakes={
            "This is the most probable class. It does not use the costs.": (
                lambda probabilities, prices: probabilities.argmax(axis=1)
            ),
            "You choose the most costly action. For a cost, lower is better.": (
                lambda probabilities, prices: (probabilities @ prices).argmax(axis=1)
            ),
            "You return one index for the whole table, but each observation needs its own. Give "
            "`argmin` an `axis`.": lambda probabilities, prices: (probabilities @ prices).argmin(),
            "You return one index for each action. Take the minimum along the other axis.": (
                lambda probabilities, prices: (probabilities @ prices).argmin(axis=0)
            ),
            "These are the minimum expected costs. Return which action gives each.": (
                lambda probabilities, prices: (probabilities @ prices).min(axis=1)
            ),
        },
    ),
    Exercise(
        id="08-population-risk",
        function="population_risk",
        cases=make_array_cases(
            ([[40, 10], [5, 45]], [0.9, 0.1], [[0, 1], [10, 0]]),
            (
                [[30, 8, 2], [6, 25, 9], [1, 7, 22]],
                [0.7, 0.2, 0.1],
                [[0, 1, 5], [3, 0, 2], [20, 8, 0]],
            ),
            ([[18, 2], [9, 16]], [0.25, 0.75], [[0, 4], [3, 0]]),
        ),
        expected=lambda counts, priors, prices: sum(
            prior * np.average(row_prices, weights=row)
            for prior, row, row_prices in zip(priors, counts, prices, strict=True)
        ),
        mistakes={
            "This is the mean cost on the test set, whose class shares are not the real ones.": (
                lambda counts, priors, prices: (counts * prices).sum() / counts.sum()
            ),
            "You divide by the size of the whole test set. P(ℓ | k) in the formula is a "
            "share of one true class.": lambda counts, priors, prices: (
                priors @ (counts * prices).sum(axis=1) / counts.sum()
            ),
            "You divide each column by its total. The true classes are in the rows.": (
                lambda counts, priors, prices: (
                    priors @ (counts / counts.sum(axis=0) * prices).sum(axis=1)
                )
            ),
            "Each column gets divided by a row's total. Look up `keepdims`.": (
                lambda counts, priors, prices: (
                    priors @ (counts / counts.sum(axis=1) * prices).sum(axis=1)
                )
            ),
        },
    ),
    Quiz(
        id="08-changing-costs",
        correct="d",
        why={
            "a": "Balancing is itself a choice of costs, with the rarest class the most costly. "
            "These are unlikely to be your costs, and it distorts the probabilities.",
            "b": "That is many fits, and four weights cannot express the twelve costs of a "
            "four-class cost matrix.",
            "c": "Being right most often is cheapest only when all errors cost the same.",
            "d": "The probabilities do not depend on the costs. Keep the two separate, and a new "
            "cost matrix needs only a matrix product.",
        },
    ),
    BehaviorExercise(
        id="08-cost-sensitive-model",
        function="fit_cost_sensitive",
        verify=verify_cost_sensitive_model,
        mistakes={
            UNFITTED_HINT: lambda X, y, c_fn, c_fp: LogisticRegression(),
            IGNORED_COSTS_HINT: lambda X, y, c_fn, c_fp: fit_logistic(X, y),
            SWAPPED_COSTS_HINT: lambda X, y, c_fn, c_fp: fit_logistic(X, y, c_fn / (c_fn + c_fp)),
            BALANCED_HINT: lambda X, y, c_fn, c_fp: fit_logistic(X, y, class_weight="balanced"),
            DOUBLE_COSTS_HINT: lambda X, y, c_fn, c_fp: fit_logistic(
                X, y, c_fp / (c_fn + c_fp), {0: c_fp, 1: c_fn}
            ),
            DISTORTED_HINT: lambda X, y, c_fn, c_fp: fit_logistic(
                X, y, class_weight={0: c_fp, 1: c_fn}
            ),
        },
        alternatives=[
            fit_tuned_threshold,
            lambda X, y, c_fn, c_fp: FixedThresholdClassifier(
                LinearDiscriminantAnalysis(), threshold=1 / (1 + c_fn / c_fp)
            ).fit(X, y),
        ],
    ),
]
