"""Checks for lesson 21, hyperparameter search."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import loguniform, norm, uniform
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    ParameterSampler,
    RandomizedSearchCV,
)

from coursekit.course.exercises import BehaviorExercise, Exercise, Function, Quiz, require

from .probes import RecordingRegressor, check_fitted, describe_result, record_fits

SEARCH_HINT = "Return the `RandomizedSearchCV` itself, after its `fit`."
BUDGET_HINT = "Use 10 trials (`n_iter`) and 3 folds."
RANGE_HINT = "Draw the hyperparameter called `name` from the whole range, `low` to `high`."
SCALE_HINT = (
    "Nearly all of your values are in the top part of the range. A penalty acts through ratios, "
    "so draw it on a log scale."
)
LIST_HINT = (
    "Your search space has only a few values, so this is a grid search. Pass a SciPy "
    "distribution, which can draw any value from `low` to `high`."
)
GROUPS_HINT = (
    "Some groups are in both the training part and the validation part of a fold. Use a "
    "splitter that respects groups, and pass `groups` to `fit`."
)
SCORING_HINT = "The search does not select by the MAE. Without `scoring`, a regressor uses R²."


def make_boosting_case(learning_rate: float, seed: int) -> tuple[Any, ...]:
    rng = np.random.default_rng(seed)
    X = rng.uniform(-3, 3, (50, 1)).round(2)
    y = (3 * np.sin(X[:, 0]) + rng.standard_t(3, size=50)).round(1)
    model = GradientBoostingRegressor(
        n_estimators=15, learning_rate=learning_rate, max_depth=2, random_state=0
    )
    return model, X[:30], y[:30], X[30:], y[30:]


def find_best_stage(
    model: Any,
    X_train: np.ndarray,
    y_train: np.ndarray,
    X_valid: np.ndarray,
    y_valid: np.ndarray,
    *,
    power: int = 1,
    start: int = 1,
) -> int:
    """The defaults give the right answer. `start` is the number given to the first stage."""
    stages = enumerate(clone(model).fit(X_train, y_train).staged_predict(X_valid), start)
    return min(stages, key=lambda stage: np.sum(np.abs(y_valid - stage[1]) ** power))[0]


def find_trial_count(share: float, probability: float) -> int:
    return next(count for count in range(10_000) if 1 - (1 - share) ** count >= probability)


def make_trial_choice(
    compute_gain: Callable[..., np.ndarray], *, use_uncertainty: bool = True
) -> Callable[..., tuple[int, float]]:
    """`compute_gain` takes the means and the scores, and returns each mean's gain."""

    def choose_trial(means: np.ndarray, sds: np.ndarray, scores: np.ndarray) -> tuple[int, float]:
        gain = compute_gain(means, scores)
        values = gain * norm.cdf(gain / sds) + use_uncertainty * sds * norm.pdf(gain / sds)
        return int(values.argmax()), values.max()

    return choose_trial


def verify_search(fit_search: Function) -> str:
    rng = np.random.default_rng(0)
    groups = np.tile(np.arange(12), 3)
    X = np.column_stack([groups, rng.normal(size=36)])  # Column 0 identifies a fit's groups.
    y = X[:, 1] + rng.normal(size=36)
    name, low, high = "estimator__alpha", 1e-3, 1e5
    with record_fits() as records:
        search = fit_search(RecordingRegressor(Ridge()), name, low, high, X, y, groups)
    require(isinstance(search, RandomizedSearchCV), SEARCH_HINT, describe_result(search))
    check_fitted(search)

    # Ten trials are too few to identify a distribution, so draw more from the same search space.
    space = search.param_distributions
    samples = [next(iter(ParameterSampler(space, 1, random_state=seed))) for seed in range(100)]
    values = np.array([sample.get(name, 0) for sample in samples])
    require(values.min() >= 0.99 * low and high / 10 < values.max() <= 1.01 * high, RANGE_HINT)
    require(len(np.unique(values)) > 20, LIST_HINT)
    require(np.mean(values < np.sqrt(low * high)) > 0.3, SCALE_HINT)
    require(len(search.cv_results_["params"]) == 10 and search.n_splits_ == 3, BUDGET_HINT)

    for record in records:
        if record.predicted and len(record.X) < len(X):
            require(not np.isin(record.predicted[0][:, 0], record.X[:, 0]).any(), GROUPS_HINT)
    model = Ridge().fit(X, y)
    scorer = search.scorer_[search.refit] if search.multimetric_ else search.scorer_
    require(
        np.isclose(scorer(model, X, y), -mean_absolute_error(y, model.predict(X))), SCORING_HINT
    )
    return "The search draws on a log scale, keeps each group in one fold, and selects by the MAE."


def run_search(
    estimator: Any,
    name: str,
    low: float,
    high: float,
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    *,
    make_distribution: Callable[..., Any] = loguniform,
    **overrides: Any,
) -> RandomizedSearchCV:
    """The defaults give a right answer. `overrides` are arguments of `RandomizedSearchCV`."""
    options = {"cv": GroupKFold(3), "scoring": "neg_mean_absolute_error"} | overrides
    search = RandomizedSearchCV(estimator, {name: make_distribution(low, high)}, **options)
    return search.fit(X, y, groups=None if isinstance(options["cv"], KFold) else groups)


QUESTIONS = [
    Exercise(
        id="21-tree-count",
        function="choose_tree_count",
        cases=[
            make_boosting_case(0.5, seed=0),
            make_boosting_case(0.3, seed=1),
            make_boosting_case(0.02, seed=2),
            make_boosting_case(0.6, seed=5),
        ],
        expected=lambda model, X_train, y_train, X_valid, y_valid: find_best_stage(
            model, X_train, y_train, X_valid, y_valid
        ),
        mistakes={
            "This is an index. The stage at index 0 already has one tree.": partial(
                find_best_stage, start=0
            ),
            "This number of trees has the lowest MSE. The exercise asks for the MAE.": partial(
                find_best_stage, power=2
            ),
            "You always choose the last stage. Do you score on the training observations, or "
            "fit on the validation ones?": lambda model, X_train, y_train, X_valid, y_valid: (
                model.n_estimators
            ),
        },
    ),
    Exercise(
        id="21-trial-count",
        function="count_trials",
        cases=[([0.05], 0.95), ([0.2, 1, 1], 0.9), ([0.2, 0.5, 0.3], 0.8), ([0.5, 0.5], 0.99)],
        expected=lambda shares, probability: find_trial_count(float(np.prod(shares)), probability),
        mistakes={
            "With that number of trials, the probability is slightly too low. Round up.": (
                lambda shares, probability: np.log(1 - probability) // np.log(1 - np.prod(shares))
            ),
            "Rounding to the nearest integer can give too few trials. Always round up.": (
                lambda shares, probability: round(
                    np.log(1 - probability) / np.log(1 - np.prod(shares))
                )
            ),
            "A number of trials is a whole number. Round up.": (
                lambda shares, probability: np.log(1 - probability) / np.log(1 - np.prod(shares))
            ),
            "All the hyperparameters must be good in the same trial, so multiply their shares.": (
                lambda shares, probability: find_trial_count(min(shares), probability)
            ),
            "The probabilities of the trials do not add up, since several trials can succeed. "
            "Start from the probability that all of them fail.": (
                lambda shares, probability: np.ceil(probability / np.prod(shares))
            ),
        },
    ),
    Quiz(
        id="21-early-ranking",
        correct="b",
        why={
            "a": "Most candidates stop after a few trees, so it costs far less. The danger is in "
            "which ones stop.",
            "b": "After 5 trees, the candidates with large steps are ahead. The low rates, which "
            "would be best after 2,000 trees, are removed in the first round.",
            "c": "With a low rate, the predictions after 5 trees are still close to the mean, so "
            "that candidate is removed first.",
            "d": "The last round only compares the candidates that remain. It cannot bring back "
            "one that was removed.",
        },
    ),
    Exercise(
        id="21-next-trial",
        function="choose_next_trial",
        cases=[
            (np.array([0.81, 0.78, 0.7]), np.array([0.01, 0.1, 0.05]), np.array([0.8, 0.72])),
            (np.array([0.6, 0.7, 0.9]), np.array([0.1, 0.05, 0.02]), np.array([0.5, 0.85, 0.7])),
            (np.array([-45.0, -41.0]), np.array([9.0, 1.0]), np.array([-60.0, -40.0])),
        ],
        expected=lambda means, sds, scores: make_trial_choice(lambda m, s: m - s.max())(
            means, sds, scores
        ),
        mistakes={
            "This is the formula for an error, which is minimised. A score improves when it "
            "rises above the highest so far.": make_trial_choice(lambda m, s: s.min() - m),
            "The best score is right, but z has the wrong sign. A higher mean is now better.": (
                make_trial_choice(lambda m, s: s.max() - m)
            ),
            "The best score so far is the highest one.": make_trial_choice(
                lambda m, s: m - s.min()
            ),
            "Compare with the best score that was observed, not with the best of `means`.": (
                make_trial_choice(lambda m, s: m - m.max())
            ),
            "The term s φ(z) is missing. It is what makes an uncertain candidate worth a trial.": (
                make_trial_choice(lambda m, s: m - s.max(), use_uncertainty=False)
            ),
        },
    ),
    Quiz(
        id="21-unequal-budgets",
        correct="d",
        why={
            "a": "Both scores are too low, and not by the same amount. The best of 2,000 trials "
            "had many more chances to be lucky.",
            "b": "More trials make the score more optimistic, but they usually lower the risk a "
            "little too. Their model may be the better one.",
            "c": "The same data is not enough. Each score is a minimum, and a minimum over more "
            "trials is lower even when no candidate is better.",
            "d": "The optimism grows with the number of trials, and could be more than the "
            "difference of 2. Data that neither search has seen favours neither model.",
        },
    ),
    BehaviorExercise(
        id="21-random-search",
        function="fit_search",
        verify=verify_search,
        mistakes={
            SEARCH_HINT: lambda estimator, name, low, high, X, y, groups: GridSearchCV(
                estimator, {name: [low, high]}
            ),
            BUDGET_HINT: partial(run_search, n_iter=2),
            RANGE_HINT: partial(run_search, make_distribution=lambda *_: loguniform(1e-4, 100)),
            LIST_HINT: partial(run_search, make_distribution=partial(np.geomspace, num=10)),
            SCALE_HINT: partial(run_search, make_distribution=uniform),
            GROUPS_HINT: partial(run_search, cv=KFold(3)),
            SCORING_HINT: partial(run_search, scoring=None),
        },
        alternatives=[
            partial(run_search, cv=GroupShuffleSplit(3, random_state=0)),
            partial(run_search, make_distribution=partial(np.geomspace, num=200)),
        ],
    ),
]
