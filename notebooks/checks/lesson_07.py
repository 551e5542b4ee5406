"""Checks for lesson 07, comparing ROC curves."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import coursekit as ck
from coursekit.course.exercises import BehaviorExercise, Exercise, Quiz, require
from coursekit.course.formatting import describe_value
from coursekit.course.values import values_match

SHAPE_HINT = (
    "Return one difference for each fold of `cv`, not their mean or the two models' scores."
)
UNPAIRED_HINT = (
    "A model compared with itself gives differences other than 0, so the two were evaluated on "
    "different folds. Call `cv.split` only once."
)


def get_fold_tprs(folds: list[list[int]], fpr: float) -> list[float]:
    return [float(ck.rank(fold, -np.arange(len(fold))).tpr_at(fpr)) for fold in folds]


def get_hull_tpr(points: list[tuple[float, float]], limit: float) -> float:
    matrices = {
        str(index): ck.Confusion(tp=tpr, fn=1 - tpr, fp=fpr, tn=1 - fpr)
        for index, (fpr, tpr) in enumerate(points)
    }
    return ck.convex_hull(matrices).mix(fpr=limit).tpr


def get_tpr_without_baselines(points: list[tuple[float, float]], limit: float) -> float:
    mixes = [
        np.interp(limit, [a[0], b[0]], [a[1], b[1]])
        for a in points
        for b in points
        if a[0] < limit < b[0]
    ]
    return max([0, *mixes, *(tpr for fpr, tpr in points if fpr <= limit)])


def compute_chord_slope(cautious: tuple[float, float], bold: tuple[float, float]) -> float:
    return (bold[1] - cautious[1]) / (bold[0] - cautious[0])


def compute_paired_z(y: Any, a: Any, b: Any, *, tie: float = 0.5, ddof: int = 1) -> float:
    wins_a, wins_b = (np.heaviside(s[y == 1][:, None] - s[y == 0], tie) for s in (a, b))
    differences = wins_a - wins_b
    placements = differences.mean(axis=1), differences.mean(axis=0)
    return differences.mean() / np.sqrt(sum(p.var(ddof=ddof) / len(p) for p in placements))


def compute_unpaired_z(y: Any, a: Any, b: Any) -> float:
    first, second = ck.rank(y, a).auc_interval(), ck.rank(y, b).auc_interval()
    return (first.auc - second.auc) / np.sqrt(first.variance + second.variance)


def score_folds_manually(
    first: Any,
    second: Any,
    X: Any,
    y: Any,
    cv: Any,
    *,
    metric: Any = roc_auc_score,
    use_labels: bool = False,
) -> list[float]:
    """Return the per-fold differences of `metric`. The defaults give the right answer."""

    def score_model(model: Any, train: np.ndarray, test: np.ndarray) -> float:
        fitted = clone(model).fit(X[train], y[train])
        output = fitted.predict(X[test]) if use_labels else fitted.predict_proba(X[test])[:, 1]
        return float(metric(y[test], output))

    return [score_model(first, *split) - score_model(second, *split) for split in cv.split(X, y)]


def score_models_separately(first: Any, second: Any, X: Any, y: Any, cv: Any) -> np.ndarray:
    score_model = partial(cross_val_score, X=X, y=y, cv=cv, scoring="roc_auc")
    return np.subtract(score_model(first), score_model(second))


def score_with_fixed_seed(first: Any, second: Any, X: Any, y: Any, cv: Any) -> np.ndarray:
    if cv.random_state is None:
        cv.random_state = 0
    return score_models_separately(first, second, X, y, cv)


FOLD_VALUE_MISTAKES: dict[str, Callable[..., Any]] = {
    "The sign is wrong: we want `first` minus `second`.": (
        lambda first, second, *data: score_folds_manually(second, first, *data)
    ),
    "These are differences in accuracy, the default score of a classifier. Set `scoring`.": partial(
        score_folds_manually, metric=accuracy_score, use_labels=True
    ),
    "You compute the AUC from predicted classes. It needs the scores or probabilities.": partial(
        score_folds_manually, use_labels=True
    ),
}


def verify_auc_differences(compute_differences: Callable[..., Any]) -> str:
    for seed, fold_count in enumerate([3, 4]):
        generator = np.random.default_rng(seed)
        X = generator.normal(size=(120, 3))
        y = (X[:, 0] + generator.normal(size=120) > 0.5).astype(int)
        cv = StratifiedKFold(fold_count, shuffle=True, random_state=seed)
        case = LogisticRegression(), DecisionTreeClassifier(max_depth=2, random_state=0), X, y, cv
        expected, result = score_folds_manually(*case), compute_differences(*case)
        detail = f"returned  {describe_value(result)}\nexpected  {describe_value(expected)}"
        require(np.size(result) == fold_count, SHAPE_HINT, detail)
        if not values_match(result, expected, 2e-5):
            for hint, mistake in FOLD_VALUE_MISTAKES.items():
                require(not values_match(result, mistake(*case), 2e-5), hint, detail)
            require(
                False, "These are not the differences in test AUC on the folds of `cv`.", detail
            )
    unseeded_cv = StratifiedKFold(4, shuffle=True)
    result = compute_differences(GaussianNB(), GaussianNB(), X, y, unseeded_cv)
    require(np.allclose(result, 0), UNPAIRED_HINT)
    return "The differences are right, and stay paired when `cv` has no `random_state`."


QUESTIONS = [
    Exercise(
        id="07-mean-tpr",
        function="mean_tpr",
        cases=[
            ([[1, 0, 1, 0], [0, 1, 1, 0, 1, 1, 0, 0]], 0.3),
            ([[1, 1, 0, 1, 0, 0, 1, 0], [1, 0, 0, 1, 0, 1, 0]], 0.5),
            ([[1, 0, 1], [0, 1, 0], [1, 1, 0, 1, 1, 0]], 0.0),
            ([[0, 0, 1, 0, 1, 0], [1, 0, 1, 1, 0]], 0.8),
        ],
        expected=lambda folds, fpr: np.mean(get_fold_tprs(folds, fpr)),
        mistakes={
            "You add up the positives of all the folds before dividing, so a large fold counts "
            "for more. Each fold should give one TPR.": lambda folds, fpr: np.average(
                get_fold_tprs(folds, fpr), weights=[sum(fold) for fold in folds]
            ),
            "You stop too early. After the last allowed false positive, the next positives raise "
            "the TPR but not the FPR, so count them too.": lambda folds, fpr: (
                np.mean(get_fold_tprs(folds, max(fpr - 1e-6, 0))) * (fpr > 0)
            ),
            "You average numbers of positives. Turn each into a rate first.": (
                lambda folds, fpr: np.mean(
                    np.multiply(get_fold_tprs(folds, fpr), [*map(sum, folds)])
                )
            ),
            "You cut each list at a share `fpr` of its rows. The FPR counts the negatives only.": (
                lambda folds, fpr: np.mean(
                    [sum(fold[: int(fpr * len(fold))]) / sum(fold) for fold in folds]
                )
            ),
        },
    ),
    Exercise(
        id="07-best-tpr",
        function="best_tpr",
        cases=[
            ([(0.05, 0.4), (0.6, 0.8)], 0.2),
            ([(0.5, 0.9), (0.1, 0.5), (0.3, 0.55)], 0.35),
            ([(0.2, 0.6), (0.7, 0.8)], 0.1),
            ([(0.4, 0.7), (0.1, 0.4)], 0.7),
            ([(0.25, 0.75), (0.5, 0.6)], 0.25),
        ],
        expected=lambda points, limit: get_hull_tpr(points, limit),
        mistakes={
            "This is the best single classifier within the limit. A mix can reach the limit "
            "exactly, with a higher TPR.": lambda points, limit: max(
                [0, *(tpr for fpr, tpr in points if fpr <= limit)]
            ),
            "You join each point to its neighbour. Skip the points below the convex hull.": (
                lambda points, limit: np.interp(
                    limit, *np.transpose(sorted([(0, 0), *points, (1, 1)]))
                )
            ),
            "You leave out the two classifiers that always give the same answer.": (
                get_tpr_without_baselines
            ),
        },
    ),
    Quiz(
        id="07-rarer-positives",
        correct="c",
        why={
            "a": "TPR is computed among the ill and FPR among the healthy. Does either depend on "
            "how many of the other group there are?",
            "b": "The curve does not depend on the prevalence. But look at what goes into the "
            "slope of the iso-cost lines.",
            "c": "The slope is 99 times steeper, so the iso-cost line touches further left. "
            "The same FPR now means many more false positives for each true positive.",
            "d": "A false negative costs the same as before, and there are now 99 healthy people "
            "for each ill one. Work out which way the slope moves.",
        },
    ),
    Exercise(
        id="07-switching-cost",
        function="switching_cost",
        cases=[
            ((0.05, 0.4), (0.6, 0.8), 0.2),
            ((0.1, 0.5), (0.2, 0.9), 0.5),
            ((0.0, 0.0), (0.3, 0.6), 0.01),
            ((0.4, 0.9), (1.0, 1.0), 0.75),
        ],
        expected=lambda cautious, bold, prevalence: (
            (1 / prevalence - 1) / compute_chord_slope(cautious, bold)
        ),
        mistakes={
            "You treat the two classes as equally common. Where does the prevalence come in?": (
                lambda cautious, bold, prevalence: 1 / compute_chord_slope(cautious, bold)
            ),
            "The prevalence is on the wrong side: false negatives come from the positives, "
            "and false positives from the negatives.": lambda cautious, bold, prevalence: (
                prevalence / (1 - prevalence) / compute_chord_slope(cautious, bold)
            ),
            "This is the cost of a false positive when a false negative costs 1. We want the "
            "reverse.": (
                lambda cautious, bold, prevalence: (
                    prevalence / (1 - prevalence) * compute_chord_slope(cautious, bold)
                )
            ),
            "The two rates are swapped. Either you read each pair as (TPR, FPR), although the FPR "
            "comes first, or you divided the change in TPR by the change in FPR.": (
                lambda cautious, bold, prevalence: (
                    (1 / prevalence - 1) * compute_chord_slope(cautious, bold)
                )
            ),
        },
    ),
    Exercise(
        id="07-paired-z",
        function="paired_z",
        cases=[
            (np.array(y, dtype=bool), np.array(a), np.array(b))
            for y, a, b in [
                ([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6], [1, 5, 2, 4, 3, 6]),
                ([1, 0, 0, 1, 0, 1, 0], [3, 3, 1, 2, 4, 5, 2], [4, 2, 1, 3, 3, 5, 1]),
                ([1, 1, 1, 1, 0, 0, 0], [9, 7, 6, 3, 5, 2, 1], [8, 4, 6, 2, 7, 3, 2]),
            ]
        ],
        expected=lambda y, a, b: ck.delong_test(y, a, b).z,
        mistakes={
            "You add the variances of the two AUCs, as if they came from different test sets. "
            "Subtract the placement values first.": compute_unpaired_z,
            "Your variances divide by the count. NumPy does that unless you tell it otherwise.": (
                lambda y, a, b: compute_paired_z(y, a, b, ddof=0)
            ),
            "A tied pair counts as 0 in your table. It should count as 1/2.": lambda y, a, b: (
                compute_paired_z(y, a, b, tie=0)
            ),
            "The sign is wrong: we want `a` minus `b`.": lambda y, a, b: compute_paired_z(y, b, a),
        },
    ),
    Quiz(
        id="07-overlap",
        correct="d",
        why={
            "a": "Each interval includes variation that the two models share, and it cancels in "
            "their difference. Intervals can overlap when the difference is significant.",
            "b": "Each interval says how much one AUC moves between test sets. If the two always "
            "moved together, the new one would lead by 0.03 every time.",
            "c": "Pairing helps only if the two models make errors on the same observations. If "
            "their errors were unrelated, a difference of 0.03 would be about one standard error.",
            "d": "The standard error of the difference depends on how similar the two models' "
            "placement values are, which neither interval tells us. Run the paired test.",
        },
    ),
    Quiz(
        id="07-larger-area",
        correct="a",
        why={
            "a": "The old model is strictly cheaper for some costs exactly when one of its "
            "points lies above the hull of the new one. The areas do not settle that, and "
            "neither does a crossing.",
            "b": "That is possible, but not certain. The old curve might rise above the new only "
            "where the new one is below its own hull, and no such point is ever optimal.",
            "c": "The area is an average over the whole curve, and you will use one point. In "
            "this lesson A had the larger area: did it always win?",
            "d": "The cost of a mix is a weighted average of the two costs, so it cannot be "
            "below both. Mixing helps under a constraint, such as a limit on the FPR.",
        },
    ),
    BehaviorExercise(
        id="07-paired-folds",
        function="compute_auc_differences",
        verify=verify_auc_differences,
        mistakes={
            SHAPE_HINT: lambda *case: np.mean(score_folds_manually(*case)),
            UNPAIRED_HINT: score_models_separately,
            **FOLD_VALUE_MISTAKES,
        },
        alternatives=[score_folds_manually, score_with_fixed_seed],
    ),
]
