"""Checks for lesson 14, ensembles."""

from collections.abc import Callable
from functools import cache, partial
from itertools import count
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import brier_score_loss

from coursekit.course.exercises import BehaviorExercise, Exercise, Quiz, require


def compute_weight(n: int, errors: Any, missed: Any) -> float:
    """The row's share of the exponential loss."""
    margin = np.log((1 - errors) / errors) @ np.where(missed, -1, 1) / 2
    return float(np.exp(-margin) / n / np.prod(2 * np.sqrt(errors * (1 - errors))))


def count_rounds(factor: float, target: float) -> int:
    return next(rounds for rounds in count(1) if factor**rounds < target)


def mask_in_bag(predictions: Any, samples: Any) -> Any:
    """The predictions, with those for a tree's own rows masked."""
    in_bag = [np.isin(np.arange(predictions.shape[1]), rows) for rows in samples]
    return np.ma.masked_array(predictions, in_bag)


_FORESTS = [
    (
        np.array([[1.0, 2.0, 5.0], [3.0, 2.0, 4.0], [1.0, 4.0, 1.0], [0.0, 1.0, 4.0]]),
        np.array([[0, 0, 1], [1, 2, 2], [0, 0, 0], [2, 2, 2]]),
        np.array([1.0, 2.0, 4.0]),
    ),
    (
        np.array([[3.0, 5.0, 9.0, 4.0], [3.0, 8.0, 6.0, 7.0], [3.0, 4.0, 5.0, 2.0]]),
        np.array([[0, 1, 1, 0], [0, 2, 2, 2], [3, 0, 3, 0]]),
        np.array([3.0, 5.0, 6.0, 2.0]),
    ),
    (
        np.array([[10.0, 14.0], [13.0, 20.0], [10.0, 17.0], [10.0, 20.0]]),
        np.array([[0, 0], [1, 1], [0, 0], [0, 1]]),
        np.array([10.0, 20.0]),
    ),
]


_LEAF_SIZES = (10, 1, 30)
_PAIR_HINT = "Return a pair: the leaf size, and its out-of-bag Brier score."
_TRAINING_HINT = (
    "`predict_proba(X)` uses the trees that were trained on each observation. The out-of-bag "
    "probabilities are in `oob_decision_function_`."
)
_ERROR_RATE_HINT = (
    "This is an error rate. `oob_score_` is computed from predicted classes, even with a scoring "
    "function. The Brier score needs the probabilities."
)
_SCORE_HINT = (
    "The Brier score is the mean of (p − y)², where p is column 1 of `oob_decision_function_`. "
    "Keep the other settings of `forest`, and return the lowest score."
)
_SIZE_HINT = "The score is right. Return its value from `leaf_sizes`, not its index."


def make_forest_case(seed: int) -> tuple[Any, ...]:
    X, y = make_classification(120, 5, flip_y=0.5 * seed, class_sep=1.5, random_state=seed + 2)
    return RandomForestClassifier(25, random_state=0), list(_LEAF_SIZES), X, y


def select_leaf_sizes(forest: Any, leaf_sizes: Any, X: Any, y: Any) -> dict[str, tuple[int, float]]:
    """Return the best (leaf size, loss) for the required loss and for two mistaken ones."""
    losses: dict[str, list[float]] = {"brier": [], "training": [], "error_rate": []}
    for size in leaf_sizes:
        fitted = clone(forest).set_params(min_samples_leaf=size, oob_score=True).fit(X, y)
        losses["brier"].append(brier_score_loss(y, fitted.oob_decision_function_[:, 1]))
        losses["training"].append(brier_score_loss(y, fitted.predict_proba(X)[:, 1]))
        losses["error_rate"].append(1 - fitted.oob_score_)
    return {name: (leaf_sizes[np.argmin(values)], min(values)) for name, values in losses.items()}


def select_leaf_size(*case: Any, loss: str = "brier") -> tuple[int, float]:
    return select_leaf_sizes(*case)[loss]


@cache
def get_expected_choices(seed: int) -> dict[str, tuple[int, float]]:
    return select_leaf_sizes(*make_forest_case(seed))


def verify_leaf_size(choose_leaf_size: Callable[..., Any]) -> str:
    for seed in (0, 1):
        result, choices = choose_leaf_size(*make_forest_case(seed)), get_expected_choices(seed)
        is_pair = isinstance(result, tuple | list | np.ndarray) and len(result) == 2
        require(is_pair and all(np.isscalar(value) for value in result), _PAIR_HINT)
        (size, score), (expected_size, expected_score) = result, choices["brier"]
        detail = (
            f"returned  ({size}, {score:.5f})\nexpected  ({expected_size}, {expected_score:.5f})"
        )
        require(not np.isclose(score, choices["training"][1]), _TRAINING_HINT, detail)
        require(not np.isclose(score, choices["error_rate"][1]), _ERROR_RATE_HINT, detail)
        require(np.isclose(score, expected_score), _SCORE_HINT, detail)
        require(size == expected_size, _SIZE_HINT, detail)
    return "On two data sets, you chose the leaf size with the lowest out-of-bag Brier score."


QUESTIONS = [
    Exercise(
        id="14-majority",
        function="majority_error",
        cases=[(0.3, 0.3, 0.3), (0.1, 0.4, 0.4), (0.05, 0.2, 0.35), (0.6, 0.7, 0.55)],
        expected=lambda e1, e2, e3: e1 * e2 + e1 * e3 + e2 * e3 - 2 * e1 * e2 * e3,
        mistakes={
            "This is the chance that all three are wrong. Fewer are enough to lose the vote.": (
                lambda a, b, c: a * b * c
            ),
            "You count the cases where exactly two are wrong. There is one more way to lose.": (
                lambda a, b, c: a * b + a * c + b * c - 3 * a * b * c
            ),
            "Adding up the three pairs counts the case where all are wrong more than once.": (
                lambda a, b, c: a * b + a * c + b * c
            ),
            "Each product of two already includes the case where all three are wrong. Multiply "
            "it by the probability that the third is right.": (
                lambda a, b, c: a * b + a * c + b * c + a * b * c
            ),
            "This is the chance that at least one is wrong. The other two correct one error.": (
                lambda a, b, c: 1 - (1 - a) * (1 - b) * (1 - c)
            ),
        },
    ),
    Quiz(
        id="14-bagged-neighbour",
        correct="c",
        why={
            "a": "Farther neighbours do get some votes, from the samples that lack the nearest "
            "one. But what share of the samples is that, and can it win a majority?",
            "b": "Each member is a little different from the full rule. But the question is about "
            "their vote: how many members still hold the nearest point?",
            "c": "The nearest point is in about 63% of the samples, and each of those members "
            "votes for its class. That is always a majority, so nothing changes.",
            "d": "Resampling adds no information, and members that share most observations share "
            "their mistakes. Ask what most members say next to an isolated point.",
        },
    ),
    Exercise(
        id="14-final-weight",
        function="final_weight",
        cases=[
            (10, np.array([0.2]), np.array([True])),
            (10, np.array([1 / 5, 3 / 16, 5 / 26]), np.array([False, True, False])),
            (200, np.array([0.1, 0.25, 0.3, 0.4]), np.array([True, True, False, True])),
            (50, np.array([0.3, 0.35]), np.array([False, False])),
        ],
        expected=compute_weight,
        mistakes={
            "Your weight falls after a misclassification. The two factors are the wrong way "
            "round.": (lambda n, errors, missed: compute_weight(n, errors, ~missed)),
            "This is the factor by which the weight has changed. What was it at the start?": (
                lambda n, errors, missed: compute_weight(1, errors, missed)
            ),
            "You leave the weight alone when the observation is classified correctly. It "
            "changes then "
            "too.": lambda n, errors, missed: np.prod(0.5 / errors[missed]) / n,
            "Your factors lack the 2, so the weights of all observations would not add up "
            "to 1. Check "
            "your brackets.": (
                lambda n, errors, missed: compute_weight(n, errors, missed) * 2 ** len(errors)
            ),
        },
    ),
    Exercise(
        id="14-rounds-needed",
        function="rounds_needed",
        cases=[(10, 0.2), (300, 0.4), (1000, 0.3), (50, 0.45)],
        expected=lambda n, error: count_rounds(4 * error * (1 - error), 1 / n**2),
        mistakes={
            "You round down, and at that round the bound still allows one mistake.": (
                lambda n, error: count_rounds(4 * error * (1 - error), 1 / n**2) - 1
            ),
            "Each round multiplies the bound by a square root, which you have left out.": (
                lambda n, error: count_rounds(4 * error * (1 - error), 1 / n)
            ),
            "You multiply by the error itself at each round. The bound falls far more slowly.": (
                lambda n, error: count_rounds(error, 0.999 / n)
            ),
            "Your equation is right, but a number of rounds is a whole number.": (
                lambda n, error: -2 * np.log(n) / np.log(4 * error * (1 - error))
            ),
        },
    ),
    Quiz(
        id="14-more-members",
        correct="a",
        why={
            "a": "More bagged trees hardly change a vote that is already stable. AdaBoost "
            "keeps adding weight to the mislabelled observations until it has fitted them.",
            "b": "Counting parameters misleads here. Does the 10,000th bagged tree try any harder "
            "to fit the training set than the first one did?",
            "c": "The theorem needs independent errors. All these members learnt from the same "
            "observations, with the same wrong labels.",
            "d": "The bound does fall at every round. But which error is it a bound on?",
        },
    ),
    Exercise(
        id="14-out-of-bag",
        function="oob_mse",
        cases=_FORESTS,
        expected=lambda predictions, samples, y: (
            (mask_in_bag(predictions, samples).mean(axis=0) - y) ** 2
        ).mean(),
        mistakes={
            "You average all the trees, even those that were trained on the observation.": (
                lambda p, samples, y: np.mean((p.mean(axis=0) - y) ** 2)
            ),
            "You average the trees' squared errors, which evaluates a single tree. A forest "
            "averages "
            "its predictions first.": (
                lambda p, samples, y: ((mask_in_bag(p, samples) - y) ** 2).mean(axis=0).mean()
            ),
            "You ask the trees whose sample holds the observation. Out of bag means the others.": (
                lambda p, samples, y: np.mean(
                    (np.average(p, axis=0, weights=mask_in_bag(p, samples).mask) - y) ** 2
                )
            ),
            "An observation that is in every sample has no out-of-bag prediction, and gives "
            "you NaN. "
            "Leave it out.": (
                lambda p, samples, y: np.mean(
                    (mask_in_bag(p, samples).mean(axis=0).filled(np.nan) - y) ** 2
                )
            ),
        },
    ),
    Quiz(
        id="14-repeated-patients",
        correct="b",
        why={
            "a": "Those trees had not seen that row. How likely is it that they saw none of the "
            "same patient's nine other rows?",
            "b": "Nearly every tree has seen a near copy of the row that it predicts, so "
            "the 2% is close "
            "to a training error. Cross-validate with each patient kept whole in one fold.",
            "c": "That small pessimism is real when the rows are independent. Are they?",
            "d": "More trees remove the randomness of the resampling. They do not change "
            "what each tree "
            "has already seen of a patient.",
        },
    ),
    BehaviorExercise(
        id="14-leaf-size",
        function="choose_leaf_size",
        verify=verify_leaf_size,
        mistakes={
            _PAIR_HINT: lambda *case: select_leaf_size(*case)[0],
            _TRAINING_HINT: partial(select_leaf_size, loss="training"),
            _ERROR_RATE_HINT: partial(select_leaf_size, loss="error_rate"),
            _SCORE_HINT: lambda forest, *case: select_leaf_size(
                forest.set_params(random_state=1), *case
            ),
            _SIZE_HINT: lambda *case: (
                _LEAF_SIZES.index(select_leaf_size(*case)[0]),
                select_leaf_size(*case)[1],
            ),
        },
        alternatives=[lambda *case: np.array(select_leaf_size(*case))],
    ),
]
