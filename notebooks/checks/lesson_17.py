"""Checks for lesson 17, spectra with more features than observations."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from coursekit.course.exercises import BehaviorExercise, Exercise, Quiz, require


def count_components(sizes: Any, share: float) -> int:
    return next(m for m in range(1, len(sizes) + 1) if sizes[:m].sum() >= share * sizes.sum())


def compute_pls_coefficients(X: Any, y: Any) -> Any:
    """Fit least squares along the direction of the covariances."""
    covariances = np.cov(X.T, y)
    direction, covariance_matrix = covariances[-1, :-1], covariances[:-1, :-1]
    return direction * (direction @ direction) / (direction @ covariance_matrix @ direction)


def predict_from_weights(weights: Any, X: Any, y: Any, x_new: Any) -> Any:
    return np.polyval(np.polyfit(X @ weights, y, 1), x_new @ weights)


def compute_unit_weights(X: Any, y: Any) -> Any:
    coefficients = compute_pls_coefficients(X, y)
    return coefficients / np.linalg.norm(coefficients)


def predict_with_global_mean(X: Any, y: Any, x_new: Any) -> Any:
    weights = X.T @ (y - y.mean())
    scores = (X - X.mean()) @ weights
    return y.mean() + (x_new - X.mean()) @ weights * (scores @ (y - y.mean())) / (scores @ scores)


def compute_matched_share(first: Any, second: Any, slack: float) -> float:
    return sum(any(a - slack <= b <= a + slack for b in second) for a in first) / len(first)


def compute_slopes(spectra: Any, wavelengths: Any) -> Any:
    offsets = wavelengths - wavelengths.mean()
    return (spectra @ offsets / (offsets @ offsets))[:, None]


def centre_rows(spectra: Any) -> Any:
    return spectra - spectra.mean(axis=1, keepdims=True)


def subtract_lines(spectra: Any, wavelengths: Any) -> Any:
    offsets = wavelengths - wavelengths.mean()
    return centre_rows(spectra) - compute_slopes(spectra, wavelengths) * offsets


def fit_search(
    X: Any,
    y: Any,
    cv: Any,
    *,
    transform: Any = np.diff,
    scale: bool = False,
    scoring: str = "neg_mean_squared_error",
    max_components: int | None = None,
) -> Any:
    fold_size = min(len(train) for train, _ in cv.split(X))
    counts = np.arange(max_components or min(X.shape[1], fold_size) - 1, 0, -1)
    model = Pipeline(
        [("diff", FunctionTransformer(transform)), ("pls", PLSRegression(scale=scale))]
    )
    return GridSearchCV(model, {"pls__n_components": counts}, scoring=scoring, cv=cv).fit(X, y)


def verify_derivative_pls(tune: Any) -> str:
    rng, cv = np.random.default_rng(0), KFold(3, shuffle=True, random_state=0)
    # The smallest training fold (6 rows) limits the first case, and the features the second.
    for row_count, feature_count, max_components in [(10, 12, 5), (15, 4, 3)]:
        X = rng.normal(size=(row_count, feature_count)) * np.arange(1, feature_count + 1)
        y = X[:, 1] - X[:, 2] + rng.normal(size=row_count)
        search = tune(X.copy(), y.copy(), cv)
        require(hasattr(search, "best_params_"), UNFITTED_HINT)
        require(search.n_features_in_ == feature_count, RAW_INPUT_HINT)
        key = next((key for key in search.best_params_ if key.endswith("n_components")), "")
        counts = sorted(int(candidate.get(key, 0)) for candidate in search.cv_results_["params"])
        require(
            counts == list(range(1, max_components + 1)),
            GRID_HINT,
            f"X has shape {X.shape} and cv has 3 folds\ntried     {counts}\n"
            f"expected  1 to {max_components}",
        )
        model, differences = PLSRegression(search.best_params_[key]), np.diff(X)
        predicted = np.ravel(search.predict(X))
        scaled = model.fit(differences, y).predict(differences)
        unscaled = model.set_params(scale=False).fit(differences, y).predict(differences)
        is_right = np.allclose(predicted, unscaled)
        require(is_right or not np.allclose(predicted, scaled), SCALE_HINT)
        require(is_right, DIFFERENCE_HINT)
        errors = [
            mean_squared_error(
                y[test], model.fit(differences[train], y[train]).predict(differences[test])
            )
            for train, test in cv.split(X)
        ]
        require(np.isclose(-search.best_score_, np.mean(errors)), SCORING_HINT)
    return "The search takes raw spectra, tries the right numbers of components and uses the MSE."


UNFITTED_HINT = "Return the `GridSearchCV` itself, after calling its `fit`."
RAW_INPUT_HINT = (
    "Your search expects differences, not raw spectra. Compute them in a step of the pipeline."
)
GRID_HINT = (
    "The grid is wrong. Compute its limit from the training folds of `cv` and from the number of "
    "differences, and remember that `range` excludes its end."
)
SCALE_HINT = "`PLSRegression` standardises the features by default. Turn that off."
DIFFERENCE_HINT = "The predictions are not those of PLS on the differences within each spectrum."
SCORING_HINT = "The score is not minus the MSE on the folds of `cv`. Pass `scoring` and `cv`."

QUESTIONS = [
    Exercise(
        id="17-components-needed",
        function="components_needed",
        cases=[
            (np.array([4.0, 3.0, 2.0, 1.0]), 0.8),
            (np.array([10.0, 2.0, 1.0, 0.5]), 0.9),
            (np.array([3.0, 2.5, 2.0, 1.5, 1.0, 0.5]), 0.95),
            (np.array([6.0, 5.0, 4.0, 1.0, 1.0]), 0.85),
            (np.array([3.0, 2.0, 1.0, 1.0, 1.0]), 0.8125),
        ],
        expected=lambda singular, share: count_components(singular**2, share),
        mistakes={
            "You add up the singular values. How is a component's variance related to them?": (
                lambda singular, share: count_components(singular, share)
            ),
            "A total that equals the share is already enough.": (
                lambda singular, share: count_components(singular**2, share + 1e-9)
            ),
            "Your result is too low by 1. An index starts at 0, and a count of components at 1.": (
                lambda singular, share: count_components(singular**2, share) - 1
            ),
        },
    ),
    Exercise(
        id="17-pls-forecast",
        function="pls_forecast",
        cases=[
            (
                np.array([[1.0, 2.0], [2.0, 5.0], [4.0, 3.0], [5.0, 8.0]]),
                np.array([3.0, 4.0, 8.0, 9.0]),
                np.array([4.0, 6.0]),
            ),
            (
                np.array([[2.0, 1.0, 0.0, 4.0], [3.0, 3.0, 1.0, 1.0], [7.0, 2.0, 5.0, 2.0]]),
                np.array([10.0, 16.0, 13.0]),
                np.array([1.0, 4.0, 2.0, 0.0]),
            ),
            (
                np.array([[0.5, 3.0, 1.0], [1.5, 1.0, 2.0], [1.0, 4.0, 6.0], [3.0, 0.0, 3.0]]),
                np.array([20.0, 14.0, 25.0, 9.0]),
                np.array([2.5, 1.0, 1.0]),
            ),
        ],
        expected=lambda X, y, x_new: (
            y.mean() + (x_new - X.mean(axis=0)) @ compute_pls_coefficients(X, y)
        ),
        mistakes={
            "The new spectrum must be centred too, with the means of the training features.": (
                lambda X, y, new: y.mean() + new @ compute_pls_coefficients(X, y)
            ),
            "This predicts the centred target. Add the mean of the training targets.": (
                lambda X, y, new: (new - X.mean(axis=0)) @ compute_pls_coefficients(X, y)
            ),
            "You use the score as it is. It still needs the slope of the target on the score.": (
                lambda X, y, new: y.mean() + (new - X.mean(axis=0)) @ compute_unit_weights(X, y)
            ),
            "You subtract one mean from the whole table. Each feature has its own.": (
                predict_with_global_mean
            ),
            "You scaled the features, as the lesson did. This exercise only centres them.": (
                lambda X, y, new: predict_from_weights(
                    compute_unit_weights(X, y) / X.var(axis=0), X, y, new
                )
            ),
            "Your weights come from data that were not centred, so they are not covariances.": (
                lambda X, y, new: predict_from_weights(X.T @ y, X, y, new)
            ),
        },
    ),
    Quiz(
        id="17-components-first",
        correct="c",
        why={
            "a": "The five slopes are refitted, but they are a small part of the model. Where did "
            "the weights of the wavelengths come from?",
            "b": "Five components may or may not be enough, but that concerns the model's true "
            "error. The question is whether this procedure estimates that error without bias.",
            "c": "PLS weights are covariances with the target, so the held-out targets leak "
            "into the features. With many wavelengths, even pure noise can look "
            "predictable this way. The components must be rebuilt in every fold.",
            "d": "Standardising on all the specimens is a leak, but a slight one, because it never "
            "looks at the target. Does any other step look at it?",
        },
    ),
    Quiz(
        id="17-two-p-values",
        correct="c",
        why={
            "a": "The plain test treats the 50 splits as independent experiments. They reuse the "
            "same specimens, so its p-value is far too small.",
            "b": "A large p-value never shows equality. And the correction is an approximation "
            "for training sets much larger than the test sets, which these are not.",
            "c": "The plain test ignores the overlap of the splits, and the correction was not "
            "made for this design. The count and the two RMSEs are facts about these specimens.",
            "d": "More splits bring no new specimens. The plain p-value would fall further, and "
            "the corrected one would hardly change.",
        },
    ),
    Exercise(
        id="17-found-again",
        function="found_again",
        cases=[
            (np.array([900, 930, 980, 1040]), np.array([928, 932, 1000]), 4),
            (np.array([1200, 1500]), np.array([1204, 1700, 2100, 1496, 1198]), 4),
            (np.array([860, 862, 910, 950, 1010]), np.array([866, 1010]), 6),
            (np.array([910, 940, 970]), np.array([940, 972]), 0),
        ],
        expected=compute_matched_share,
        mistakes={
            "You count exact matches only. A wavelength within `slack` counts too.": (
                lambda first, second, slack: compute_matched_share(first, second, 0)
            ),
            "This is the share of `second` that is found in `first`. We want the reverse.": (
                lambda first, second, slack: compute_matched_share(second, first, slack)
            ),
            "A distance of exactly `slack` counts as found.": (
                lambda first, second, slack: compute_matched_share(first, second, slack - 0.5)
            ),
            "Your distances can be negative, so a distant wavelength can count as near.": (
                lambda first, second, slack: np.mean((first[:, None] - second).min(axis=1) <= slack)
            ),
            "You count close pairs, so a wavelength with two neighbours counts twice.": (
                lambda first, second, slack: (
                    (abs(first[:, None] - second) <= slack).sum() / len(first)
                )
            ),
        },
    ),
    Quiz(
        id="17-zero-coefficient",
        correct="a",
        why={
            "a": "A coefficient describes a feature given the others. The two wavelengths are "
            "collinear, so with other specimens the lasso may select the second instead.",
            "b": "Neighbouring features are almost identical, so their correlations with the "
            "target are almost identical too.",
            "c": "Absorption bands are much wider than one step of the instrument. The lasso knows "
            "no chemistry: it only drops a feature that is redundant.",
            "d": "Look again at the figure of selections. Within a stripe, the chosen wavelength "
            "changes from one training set to the next.",
        },
    ),
    Exercise(
        id="17-remove-tilt",
        function="remove_tilt",
        cases=[
            (np.array([[1.0, 3.0, 2.0, 6.0], [4.0, 1.0, 3.0, 0.0]]), np.array([1.0, 2, 3, 4])),
            (
                np.array([[2.0, 2.5, 4.0, 3.0], [3.0, 3.1, 5.0, 4.5], [1.0, 2.0, 2.2, 1.0]]),
                np.array([850.0, 900, 1000, 1050]),
            ),
            (np.array([[0.5, 0.9, 0.4], [1.0, 1.1, 2.0]]), np.array([1100.0, 1200, 1500])),
        ],
        expected=subtract_lines,
        mistakes={
            "You remove each spectrum's mean, but its slope is still there.": (
                lambda s, nm: centre_rows(s)
            ),
            "You subtract the slope times the wavelength. The line has an intercept too.": (
                lambda s, nm: s - compute_slopes(s, nm) * nm
            ),
            "These are the fitted lines. Return the spectra minus these lines.": (
                lambda s, nm: s - subtract_lines(s, nm)
            ),
            "You fit against the column index, as `scipy.signal.detrend` does. The wavelengths "
            "may be unevenly spaced, so fit against `wavelengths`.": (
                lambda s, nm: subtract_lines(s, np.arange(len(nm)))
            ),
            "You subtract the same line from every spectrum. Each needs its own.": (
                lambda s, nm: s - s.mean() - compute_slopes(s, nm).mean() * (nm - nm.mean())
            ),
        },
    ),
    BehaviorExercise(
        id="17-derivative-pls",
        function="tune_derivative_pls",
        verify=verify_derivative_pls,
        mistakes={
            UNFITTED_HINT: lambda X, y, cv: fit_search(X, y, cv).best_estimator_,
            RAW_INPUT_HINT: lambda X, y, cv: fit_search(np.diff(X), y, cv, transform=None),
            GRID_HINT: partial(fit_search, max_components=3),
            SCALE_HINT: partial(fit_search, scale=True),
            DIFFERENCE_HINT: partial(fit_search, transform=None),
            SCORING_HINT: partial(fit_search, scoring="r2"),
        },
        alternatives=[fit_search, partial(fit_search, transform=lambda X: X[:, :-1] - X[:, 1:])],
    ),
]
