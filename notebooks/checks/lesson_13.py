"""Checks for lesson 13, classifiers beside the Bayes rule."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier

from coursekit.course.exercises import BehaviorExercise, Exercise, Quiz, require


def solve_threshold(mu0: float, mu1: float, variance: float, log_odds: float) -> float:
    """Where the linear log-odds of class 1 cross zero, given their prior value."""
    return ((mu1**2 - mu0**2) / 2 - variance * log_odds) / (mu1 - mu0)


def compute_vote_share(X: Any, y: Any, new: Any, k: int) -> float:
    order = sorted(range(len(X)), key=lambda row: sum((X[row] - new) ** 2))
    return float(sum(y[order[:k]]) / k)


def compute_entropy(counts: Any, log: Callable[[Any], Any] = np.log2) -> float:
    return float(log(counts.sum()) - sum(n * log(n) for n in counts if n) / counts.sum())


def compute_information(left: Any, right: Any, log: Callable[[Any], Any] = np.log2) -> float:
    """The gain in entropy is the mutual information between the side and the class."""
    sides = np.array([left.sum(), right.sum()])
    return (
        compute_entropy(left + right, log)
        + compute_entropy(sides, log)
        - compute_entropy(np.r_[left, right], log)
    )


def find_alpha_range(leaves: Any, impurities: Any, size: int) -> tuple[float, float]:
    """Compare the tree with every larger one, and with every smaller one."""
    impurity = impurities[leaves == size][0]
    break_points = {
        n: (i - impurity) / (size - n) for n, i in zip(leaves, impurities, strict=True) if n != size
    }
    return (
        max((alpha for n, alpha in break_points.items() if n > size), default=0.0),
        min((alpha for n, alpha in break_points.items() if n < size), default=np.inf),
    )


_PEOPLE = np.array(
    [[1.55, 61], [1.6, 80], [1.62, 70], [1.7, 55], [1.8, 72], [1.85, 63], [1.9, 90], [1.95, 77]]
)
_TALL = np.array([0, 0, 0, 0, 1, 1, 1, 1])
_LEAVES, _IMPURITIES = np.array([9, 6, 4, 2, 1]), np.array([0.0, 0.03, 0.09, 0.25, 0.48])


_NOT_FITTED_HINT = "Return the tree itself, a `DecisionTreeClassifier` fitted on all of X and y."
_TOO_LARGE_HINT = (
    "Your tree has too many leaves. Of the candidates within `tolerance` of the best accuracy, "
    "take the largest `ccp_alpha`."
)
_TOO_SMALL_HINT = (
    "Your tree has too few leaves. Keep only the candidates whose mean accuracy on the folds of "
    "`cv` is at least the best minus `tolerance`."
)
_SETTINGS_HINT = "Keep the other settings of `tree`: use `clone(tree).set_params(ccp_alpha=...)`."


def fit_reference_tree(
    tree: Any, X: Any, y: Any, cv: Any, tolerance: float, select: Callable[..., Any] = max
) -> Any:
    alphas = tree.cost_complexity_pruning_path(X, y).ccp_alphas
    search = GridSearchCV(tree, {"ccp_alpha": alphas}, cv=cv, refit=False).fit(X, y)
    scores = search.cv_results_["mean_test_score"]
    alpha = select(alphas[scores >= search.best_score_ - tolerance])
    return clone(tree).set_params(ccp_alpha=alpha).fit(X, y)


def make_pruning_case(seed: int, tolerance: float) -> tuple[Any, ...]:
    X, y = make_moons(90, noise=0.25, random_state=seed)
    tree = DecisionTreeClassifier(criterion="entropy", random_state=0)
    return tree, X, y, KFold(3, shuffle=True, random_state=0), tolerance


@cache
def count_expected_leaves(seed: int, tolerance: float) -> int:
    return int(fit_reference_tree(*make_pruning_case(seed, tolerance)).get_n_leaves())


def verify_small_tree(fit_small_tree: Callable[..., Any]) -> str:
    for seed, tolerance in [(0, 0.105), (1, 0.005), (2, 0.055)]:
        result = fit_small_tree(*make_pruning_case(seed, tolerance))
        require(hasattr(result, "tree_") and result.tree_.n_node_samples[0] == 90, _NOT_FITTED_HINT)
        require(result.criterion == "entropy", _SETTINGS_HINT)
        actual, expected = result.get_n_leaves(), count_expected_leaves(seed, tolerance)
        detail = f"tolerance={tolerance}: returned {actual} leaves, expected {expected}"
        require(actual <= expected, _TOO_LARGE_HINT, detail)
        require(actual >= expected, _TOO_SMALL_HINT, detail)
    return "On three data sets, your tree is the smallest within the tolerance."


def fit_with_refit_rule(tree: Any, X: Any, y: Any, cv: Any, tolerance: float) -> Any:
    def select_index(results: Any) -> int:
        scores = results["mean_test_score"]
        return int(np.flatnonzero(scores >= scores.max() - tolerance)[-1])

    grid = {"ccp_alpha": tree.cost_complexity_pruning_path(X, y).ccp_alphas}
    return GridSearchCV(tree, grid, cv=cv, refit=select_index).fit(X, y).best_estimator_


QUESTIONS = [
    Exercise(
        id="13-bayes-error",
        function="least_error",
        cases=[
            (np.array([0.5, 0.5]), np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])),
            (np.array([0.8, 0.2]), np.array([[0.6, 0.35, 0.05], [0.1, 0.4, 0.5]])),
            (
                np.array([0.5, 0.3, 0.2]),
                np.array([[0.6, 0.2, 0.1, 0.1], [0.1, 0.5, 0.3, 0.1], [0.1, 0.1, 0.1, 0.7]]),
            ),
        ],
        expected=lambda priors, table: np.sort(table.T * priors)[:, :-1].sum(),
        mistakes={
            "This is how often the Bayes rule is right.": (
                lambda priors, table: (table.T * priors).max(axis=1).sum()
            ),
            "You treat the classes as equally common. The priors must enter the choice.": (
                lambda priors, table: 1 - table.max(axis=0).sum() / len(priors)
            ),
            "You count only the least likely class at each value. With three classes, how many "
            "of them lose?": lambda priors, table: (table.T * priors).min(axis=1).sum(),
            "You give every value the same weight, but some occur more often than others.": (
                lambda priors, table: 1 - np.mean((table.T * priors).max(axis=1) / (priors @ table))
            ),
            "You pick the likeliest value for each class. The rule sees a value, and picks a "
            "class.": lambda priors, table: 1 - priors @ table.max(axis=1),
        },
    ),
    Exercise(
        id="13-lda-cut",
        function="lda_cut",
        cases=[(0, 2, 1, 0.5), (0, 2, 1, 0.1), (165, 180, 7, 0.3), (5, 1, 2, 0.8)],
        expected=lambda mu0, mu1, sigma, prior1: solve_threshold(
            mu0, mu1, sigma**2, np.log(prior1) - np.log(1 - prior1)
        ),
        mistakes={
            "The midpoint is right only when the classes are equally common.": (
                lambda mu0, mu1, sigma, prior1: (mu0 + mu1) / 2
            ),
            "Your threshold moves the wrong way: a rarer class gets a smaller region.": (
                lambda mu0, mu1, sigma, p: solve_threshold(mu0, mu1, sigma**2, np.log((1 - p) / p))
            ),
            "With one feature, Σ is the variance, and you were given the standard deviation.": (
                lambda mu0, mu1, sigma, p: solve_threshold(mu0, mu1, sigma, np.log(p / (1 - p)))
            ),
            "You use the prior of class 1 alone. Class 0 has a prior too.": (
                lambda mu0, mu1, sigma, p: solve_threshold(mu0, mu1, sigma**2, np.log(p))
            ),
        },
    ),
    Quiz(
        id="13-same-mean",
        correct="b",
        why={
            "a": "With equal means, one term of δ no longer separates the classes by position. "
            "But a point far from the centre still gives information. Can either method use it?",
            "b": "LDA sees only the difference between the means, which is pure sampling "
            "noise here. "
            "QDA sees the two variances, and gives the inside of an ellipse to the compact class.",
            "c": "LDA assumes more than Gaussian classes. What does it assume of their variances?",
            "d": "Logistic regression on the raw features draws a straight line. Can a line "
            "separate the centre of a class from the points around it?",
        },
    ),
    Exercise(
        id="13-scaled-vote",
        function="scaled_vote",
        cases=[
            (_PEOPLE, _TALL, np.array([1.88, 60.0]), 3),
            (_PEOPLE, _TALL, np.array([1.57, 76.0]), 3),
            (_PEOPLE, _TALL, np.array([1.72, 66.0]), 5),
            (_PEOPLE, _TALL, np.array([1.83, 57.0]), 1),
        ],
        expected=lambda X, y, new, k: compute_vote_share(
            X / X.std(axis=0), y, new / X.std(axis=0), k
        ),
        mistakes={
            "Your distances are in the raw units, where the feature with the largest numbers "
            "decides. Each feature needs its own scale.": compute_vote_share,
            "You rescale the training points, but leave the new point in its old units.": (
                lambda X, y, new, k: compute_vote_share(X / X.std(axis=0), y, new, k)
            ),
            "This is the class that wins the vote. We want the share of the votes.": (
                lambda X, y, new, k: (
                    compute_vote_share(X / X.std(axis=0), y, new / X.std(axis=0), k) > 0.5
                )
            ),
        },
    ),
    Exercise(
        id="13-entropy-gain",
        function="entropy_gain",
        cases=[
            (np.array([30, 10]), np.array([5, 15])),
            (np.array([50, 0]), np.array([30, 20])),
            (np.array([8, 1, 1]), np.array([2, 9, 19])),
        ],
        expected=lambda left, right: compute_information(left, right),
        mistakes={
            "You use natural logarithms. The entropy here is in bits, with base 2.": (
                lambda left, right: compute_information(left, right, np.log)
            ),
            "You give the two sides the same weight, although one may hold more points.": (
                lambda left, right: (
                    compute_entropy(left + right)
                    - (compute_entropy(left) + compute_entropy(right)) / 2
                )
            ),
            "This is the entropy that is left after the split. The gain is its decrease.": (
                lambda left, right: compute_entropy(left + right) - compute_information(left, right)
            ),
            "An absent class gives you 0 × log 0, which NumPy makes NaN. It should count 0.": (
                lambda left, right: compute_information(left, right) if left.all() else np.nan
            ),
        },
    ),
    Exercise(
        id="13-alpha-range",
        function="alpha_range",
        cases=[(_LEAVES, _IMPURITIES, size) for size in (4, 6, 9, 1)]
        + [(np.array([7, 3, 1]), np.array([0.1, 0.18, 0.42]), 3)],
        expected=find_alpha_range,
        mistakes={
            "You take the rise in impurity as α. One step can remove several leaves, "
            "and α is a penalty for each.": (
                lambda leaves, impurities, size: find_alpha_range(
                    -np.arange(len(leaves)), impurities, -list(leaves).index(size)
                )
            ),
            "Both ends are right, in the wrong order. A higher α favours a smaller tree.": (
                lambda leaves, impurities, size: find_alpha_range(leaves, impurities, size)[::-1]
            ),
            "Your values of α are negative. As the impurity rises, the number of leaves falls.": (
                lambda leaves, impurities, size: tuple(
                    -end if np.isfinite(end) else end
                    for end in find_alpha_range(leaves, impurities, size)
                )
            ),
        },
    ),
    Quiz(
        id="13-change-of-units",
        correct="a",
        why={
            "a": "Both use Euclidean distance, in which that feature now counts a thousand times "
            "more. The neighbours are chosen by it alone.",
            "b": "The thresholds are multiplied by 1,000, and so are the values. Does any point "
            "change sides?",
            "c": "They use the Mahalanobis distance, which divides by the standard deviation, and "
            "that of "
            "that feature has grown by the same factor.",
            "d": "The information is the same, but not every method ignores units. Which ones "
            "add up differences from several features without rescaling them?",
        },
    ),
    Quiz(
        id="13-below-bayes",
        correct="d",
        why={
            "a": "The proof that the Bayes rule is best at every point made no assumption about "
            "the other rules. It applies to all of them.",
            "b": "Data leakage is possible, so check for it. But first work out the standard error "
            "of a 14% error rate measured on 300 points.",
            "c": "The lower bound holds for the risk of any rule, however many points it "
            "learnt from. "
            "Is 11% the risk of this rule?",
            "d": "On 300 points an error rate near 14% has a standard error of 2%, and taking the "
            "best k lowers the estimate further. The true risk of that k-NN is above 14%.",
        },
    ),
    BehaviorExercise(
        id="13-small-tree",
        function="fit_small_tree",
        verify=verify_small_tree,
        mistakes={
            _NOT_FITTED_HINT: lambda *case: clone(fit_reference_tree(*case)),
            _SETTINGS_HINT: lambda _, *case: fit_reference_tree(DecisionTreeClassifier(), *case),
            _TOO_LARGE_HINT: partial(fit_reference_tree, select=min),
            _TOO_SMALL_HINT: lambda tree, X, y, cv, _: fit_reference_tree(tree, X, y, cv, 1),
        },
        alternatives=[fit_with_refit_rule],
    ),
]
