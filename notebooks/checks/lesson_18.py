"""Checks for lesson 18, a propensity score."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from coursekit.course.exercises import Exercise, Quiz


def compute_campaign(tp: float, fn: float, fp: float, tn: float) -> tuple[float, float]:
    """Return the share of clients called and the precision."""
    return (tp + fp) / (tp + fn + fp + tn), tp / (tp + fp)


def reweight_campaign(tp: int, fn: int, fp: int, tn: int, prevalence: float) -> tuple[float, float]:
    weight = (tp + fn) / (fp + tn) * (1 - prevalence) / prevalence
    return compute_campaign(tp, fn, weight * fp, weight * tn)


def multiply_odds(probability: float, factor: float) -> float:
    return factor * probability / (factor * probability + 1 - probability)


def compute_profit(is_called: Any, rates: Any, sizes: Any, cost: float, revenue: float) -> float:
    return float((sizes * is_called) @ (revenue * rates - cost))


def compute_best_profit(rates: Any, sizes: Any, cost: float, revenue: float) -> float:
    return compute_profit(rates > cost / revenue, rates, sizes, cost, revenue)


def make_client_case(seed: int, feature: str, level: str, reference: str) -> tuple[Any, ...]:
    """Simulate clients whose `income` and `region` both confound the effect of `job`."""
    rng = np.random.default_rng(seed)
    job = rng.integers(3, size=120)
    is_south = rng.random(120) < 0.25 + 0.25 * job
    income = rng.normal(0.6 * (job - 1))
    X = pd.DataFrame(
        {
            "income": income,
            "job": pd.Categorical.from_codes(job, ["clerk", "manager", "retired"]),
            "region": pd.Categorical(np.where(is_south, "south", "north")),
        }
    )
    y = rng.random(120) < expit(np.array([-1.6, 0.4, -0.6])[job] + 0.8 * income + 1.2 * is_south)
    return X, pd.Series(y), feature, level, reference


def fit_odds_ratio(
    X: Any, y: Any, feature: str, level: str, reference: str, *, alpha: float = 0
) -> float:
    design = pd.get_dummies(X, dtype=float).drop(columns=f"{feature}_{reference}")
    others = X.drop(columns=feature).select_dtypes("category")
    design = design.drop(columns=[f"{name}_{min(others[name].unique())}" for name in others])
    model = LogisticRegression(alpha=alpha, tol=1e-8).fit(design, y)
    return float(np.exp(model.coef_[0, design.columns.get_loc(f"{feature}_{level}")]))


def fit_ratio_to_first_level(X: Any, y: Any, feature: str, level: str, reference: str) -> float:
    return fit_odds_ratio(X, y, feature, level, X[feature].cat.categories[0])


def ignore_prevalence(tp: float, fn: float, fp: float, tn: float, pi: float) -> Any:
    return compute_campaign(tp, fn, fp, tn)


def reweight_counts(tp: float, fn: float, fp: float, tn: float, pi: float) -> Any:
    return compute_campaign(pi * tp, pi * fn, (1 - pi) * fp, (1 - pi) * tn)


QUESTIONS = [
    Quiz(
        id="18-which-leaks",
        correct="b",
        why={
            "a": "A strong feature should be examined, but strength does not prove a leak. "
            "February's complaints are known on 1 March, so the model may use them.",
            "b": "Current means April, after the departures, so a blank reveals the target. On "
            "1 March nobody's tariff is blank. The feature must be rebuilt as it was on that day.",
            "c": "Missing values would leak if leaving had caused them. Nothing here says so, and "
            "an age is known in advance. Which feature was changed by the target?",
            "d": "The test observations come from the same April table, so a feature that reveals "
            "the target reveals it for them too.",
        },
    ),
    Exercise(
        id="18-real-campaign",
        function="real_campaign",
        cases=[(70, 30, 20, 80, 0.1), (45, 15, 30, 110, 0.02), (20, 30, 5, 95, 0.25)],
        expected=reweight_campaign,
        mistakes={
            "These are the test set's own values. The population has fewer buyers.": (
                ignore_prevalence
            ),
            "This works only if the test set was balanced. Start from the rate in each class.": (
                reweight_counts
            ),
            "The share called is right. The precision depends on the prevalence too.": (
                lambda *case: (reweight_campaign(*case)[0], compute_campaign(*case[:4])[1])
            ),
            "Your second value is the lift. Return the share of calls that end in a sale.": (
                lambda *case: (reweight_campaign(*case)[0], reweight_campaign(*case)[1] / case[-1])
            ),
            "Both values are right, in the wrong order.": (
                lambda *case: reweight_campaign(*case)[::-1]
            ),
        },
    ),
    Exercise(
        id="18-raw-threshold",
        function="raw_threshold",
        cases=[(10, 80, 0.1), (5, 200, 0.02), (10, 80, 0.5), (30, 100, 0.2)],
        expected=lambda cost, revenue, prevalence: multiply_odds(
            cost / revenue, 1 / prevalence - 1
        ),
        mistakes={
            "This threshold is for corrected probabilities. The raw ones are too high.": (
                lambda cost, revenue, pi: cost / revenue
            ),
            "You corrected the threshold as if it were a raw output. Invert the correction.": (
                lambda cost, revenue, pi: multiply_odds(cost / revenue, pi / (1 - pi))
            ),
            "Balancing multiplies the odds by w, and you multiplied a probability.": (
                lambda cost, revenue, pi: cost / revenue * (1 - pi) / pi
            ),
            "`cost / revenue` is a probability. Turn it into odds before you multiply by w.": (
                lambda cost, revenue, pi: multiply_odds(cost / (cost + revenue), (1 - pi) / pi)
            ),
            "These are the right odds. The software expects a probability.": (
                lambda cost, revenue, pi: cost / (revenue - cost) * (1 - pi) / pi
            ),
        },
    ),
    Quiz(
        id="18-what-carries-over",
        correct="d",
        why={
            "a": "The clients who are called are a mix of both classes. With 49 non-buyers for "
            "each buyer, false positives multiply, and this precision falls to about 6%.",
            "b": "The error rate averages the two classes' error rates, weighted by their sizes. "
            "It is unchanged only if those two rates happen to be equal.",
            "c": "The figures are unbiased, but for a population of half buyers. Which of them is "
            "built only from rates within each class?",
            "d": "The AUC is the chance that a random buyer scores above a random non-buyer, "
            "however many there are of each. The other two mix the classes, and need reweighting.",
        },
    ),
    Exercise(
        id="18-probability-after",
        function="probability_after",
        cases=[(0.1, 0.7, 2), (0.5, 1.2, 1), (0.8, -0.4, 3), (0.3, 0.5, -2)],
        expected=lambda p, beta, change: 1 / (1 + (1 / p - 1) * np.exp(-beta * change)),
        mistakes={
            "You multiply the probability by the odds ratio. It multiplies the odds.": (
                lambda p, beta, change: p * np.exp(beta * change)
            ),
            "These are the new odds. Turn them back into a probability.": (
                lambda p, beta, change: p / (1 - p) * np.exp(beta * change)
            ),
            "Each unit multiplies the odds again, so two units do not give twice the ratio.": (
                lambda p, beta, change: multiply_odds(p, change * np.exp(beta))
            ),
            "The coefficient adds to the log odds, not to the probability.": (
                lambda p, beta, change: p + beta * change
            ),
        },
    ),
    Exercise(
        id="18-uplift",
        function="best_extra_profit",
        cases=[
            (
                np.array([0.6, 0.3, 0.1]),
                np.array([0.55, 0.05, 0]),
                np.array([100, 200, 700]),
                10,
                80,
            ),
            (np.array([0.2, 0.4]), np.array([0.1, 0.1]), np.array([500, 50]), 5, 100),
            (np.array([0.5, 0.25, 0.3]), np.array([0.1, 0.3, 0.2]), np.array([40, 300, 60]), 8, 50),
        ],
        expected=lambda called, left_alone, sizes, cost, revenue: compute_best_profit(
            called - left_alone, sizes, cost, revenue
        ),
        mistakes={
            "You credit the call with every sale. Some clients would have bought anyway.": (
                lambda called, alone, *rest: compute_best_profit(called, *rest)
            ),
            "You call every segment, even those where the calls cost more than they add.": (
                lambda called, alone, *rest: compute_profit(True, called - alone, *rest)
            ),
            "You call every segment with a positive uplift. A call pays only if the revenue of "
            "its uplift exceeds its cost.": (
                lambda called, alone, *rest: compute_profit(called > alone, called - alone, *rest)
            ),
            "You count the extra sales correctly, but choose the segments by who buys most.": (
                lambda called, alone, *rest: compute_profit(
                    called > rest[1] / rest[2], called - alone, *rest
                )
            ),
            "You add up the gain of one call in each segment. The segments differ in size.": (
                lambda called, alone, sizes, *prices: compute_best_profit(
                    called - alone, sizes**0, *prices
                )
            ),
        },
    ),
    Quiz(
        id="18-next-week",
        correct="b",
        why={
            "a": "The best of many scores rises even when all variants are equally good. More "
            "variants on the same data mostly add selection bias.",
            "b": "The methods have got what they can from these features. New information can move "
            "the AUC by far more than 0.004, and so can a leak that nobody has noticed.",
            "c": "The corrected variance has a term, the ratio of test size to training size, that "
            "does not shrink with more splits. The interval would hardly change.",
            "d": "The interval includes 0, and the best of 200 scores is optimistic. "
            "You would give up a readable model for a gain that may not exist.",
        },
    ),
    Exercise(
        id="18-odds-ratio",
        function="compute_odds_ratio",
        cases=[
            make_client_case(0, "job", "manager", "retired"),
            make_client_case(1, "job", "retired", "manager"),
            make_client_case(2, "region", "south", "north"),
        ],
        expected=lambda X, y, feature, level, reference: fit_odds_ratio(
            X, y, feature, level, reference
        ),
        mistakes={
            "This is the coefficient, which is the logarithm of the odds ratio.": (
                lambda *case: np.log(fit_odds_ratio(*case))
            ),
            "This is the odds ratio of `reference` against `level`. Invert it.": (
                lambda *case: 1 / fit_odds_ratio(*case)
            ),
            "You compare `level` with the first level in alphabetical order, not with "
            "`reference`.": fit_ratio_to_first_level,
            "You use `feature` alone. To keep the other features fixed, put them in the model.": (
                lambda X, y, feature, *levels: fit_odds_ratio(X[[feature]], y, feature, *levels)
            ),
            "Your model leaves out the numeric features. `ColumnTransformer` drops any feature "
            "that you do not list.": lambda X, *rest: fit_odds_ratio(
                X.select_dtypes("category"), *rest
            ),
            "`LogisticRegression` has a penalty by default, which changes the odds ratios. "
            "Remove it.": partial(fit_odds_ratio, alpha=1),
        },
        # The solver's default `tol` leaves an error of up to about 0.5%.
        tolerance=0.02,
    ),
]
