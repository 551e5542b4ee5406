"""Checks for lab 05, a mailing within a budget."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

from coursekit.course.exercises import BehaviorExercise, Exercise, Function, require

from .probes import RecordingClassifier, describe_result, record_fits

type Array = NDArray[Any]


def make_scored_list(row_count: int, seed: int) -> tuple[Array, Array]:
    """Return `is_positive` and calibrated scores, which are skewed, unsorted and without ties."""
    rng = np.random.default_rng(seed)
    scores = 0.1 + 0.7 * rng.random(row_count) ** 2
    return rng.random(row_count) < scores, scores


SHAPE_HINT = "Return one score for each row of `X`: a single column of the probabilities."
LABELS_HINT = 'These are predicted classes, which cannot rank people. Use `method="predict_proba"`.'
MODEL_HINT = "Fit the estimator that you receive as `model`, or clones of it."
LEAK_HINT = (
    "Some people were scored by a model that was fitted on them, so the top deciles would look "
    "too good. Score each fold with a model fitted on the other folds."
)
COLUMN_HINT = 'These are the probabilities of "<=50K". The columns follow the sorted labels.'
ORDER_HINT = "The scores do not match the people. Return them in the order of the rows of `X`."


def verify_scores(score_out_of_fold: Function) -> str:
    for row_count in (400, 500):
        is_positive, truth = make_scored_list(row_count, seed=row_count)
        index = np.random.default_rng(row_count).permutation(row_count)
        X = pd.DataFrame({"age": 10 * truth}, index=index)
        y = pd.Series(np.where(is_positive, ">50K", "<=50K"), index=index)
        with record_fits() as fits:
            scores = np.asarray(score_out_of_fold(RecordingClassifier(LogisticRegression()), X, y))
        require(scores.shape == (row_count,), SHAPE_HINT, f"returned shape {scores.shape}")
        require(scores.dtype.kind == "f" and not np.isin(scores, [0, 1]).all(), LABELS_HINT)
        require(fits, MODEL_HINT)
        # Every age is distinct, so it identifies its row.
        is_leaked = any(np.isin(rows, fit.X).any() for fit in fits for rows in fit.predicted)
        require(not is_leaked, LEAK_HINT)
        require(np.abs(1 - scores - truth).mean() > 0.1, COLUMN_HINT)
        require(np.abs(scores - truth).mean() < 0.1, ORDER_HINT)
    return "Each person is scored by a model that was fitted on other people."


def score_folds(model: Any, X: Any, y: Any, *, index: Any = np.s_[:, 1], **options: Any) -> Array:
    return cross_val_predict(model, X, y, **{"method": "predict_proba", **options})[index]


def score_by_loop(model: Any, X: pd.DataFrame, y: pd.Series) -> pd.Series:
    scores = pd.Series(0.0, index=X.index)
    for train, test in KFold(3, shuffle=True).split(X):
        fit = clone(model).fit(X.iloc[train], y.iloc[train] == ">50K")
        scores.iloc[test] = fit.predict_proba(X.iloc[test])[:, 1]
    return scores


COLUMNS = ["response_rate", "gain", "lift"]
TABLE_HINT = "Return a DataFrame with ten rows, and the columns `response_rate`, `gain` and `lift`."
REVERSED_HINT = "The first row must be the decile with the highest scores."
WIDTH_HINT = (
    "Your bins have equal widths of score. Deciles have equal numbers of people: use `pd.qcut`, "
    "not `pd.cut`."
)
PERCENT_HINT = "Give `response_rate` and `gain` as fractions from 0 to 1, not as percentages."
COLUMN_HINTS = {
    "response_rate": "`response_rate` is the share of positives in that decile alone, from 0 to 1.",
    "gain": "`gain` is cumulative: the share of all positives in this decile and those above it.",
    "lift": "`lift` is cumulative: the gain divided by the share of the list down to this decile.",
}


def build_table(is_positive: Array, scores: Array, cut: Function = pd.qcut) -> pd.DataFrame:
    bins = pd.Series(is_positive).groupby(cut(-scores, 10), observed=False)
    gain = bins.sum().cumsum() / is_positive.sum()
    lift = gain / (bins.size().cumsum() / len(scores))
    return pd.DataFrame({"response_rate": bins.mean(), "gain": gain, "lift": lift})


def verify_table(build_decile_table: Function) -> str:
    for row_count in (200, 350):
        is_positive, scores = make_scored_list(row_count, seed=row_count)
        table = build_decile_table(is_positive.copy(), scores.copy())
        is_table = isinstance(table, pd.DataFrame) and len(table) == 10
        require(is_table and set(COLUMNS) <= set(table), TABLE_HINT, describe_result(table))
        expected = build_table(is_positive, scores)
        rates = table["response_rate"].to_numpy(float)
        require(not np.allclose(rates[::-1], expected["response_rate"]), REVERSED_HINT)
        by_width = build_table(is_positive, scores, pd.cut)["response_rate"]
        require(not np.allclose(np.sort(rates), np.sort(by_width)), WIDTH_HINT)
        is_percentage = any(
            np.allclose(table[column].to_numpy(float) / 100, expected[column], atol=0.006)
            for column in ("response_rate", "gain")
        )
        require(not is_percentage, PERCENT_HINT)
        for column, hint in COLUMN_HINTS.items():
            values, expected_values = table[column].to_numpy(float), expected[column].to_numpy()
            detail = describe_result(values, expected_values)
            require(np.allclose(values, expected_values, atol=0.006), hint, detail)
    return "The deciles have equal sizes, the best comes first, and the three columns are right."


def build_table_by_sorting(is_positive: Array, scores: Array) -> pd.DataFrame:
    rates = is_positive[np.argsort(-scores)].reshape(10, -1).mean(axis=1)
    table = pd.DataFrame({"decile": range(1, 11), "response_rate": rates})
    table["lift"] = table["response_rate"].expanding().mean() / is_positive.mean()
    return table.assign(gain=table["lift"] * table["decile"] / 10)


def replace_column(name: str, compute_column: Callable[[pd.DataFrame], Any]) -> Function:
    return lambda *arguments: build_table(*arguments).assign(**{name: compute_column})


PLAN_SHAPE_HINT = "Return ten numbers: the number of letters for each decile, best decile first."
CAPACITY_HINT = "A decile gets from 0 to `list_size / 10` letters: one at most for each person."
BUDGET_HINT = "Your plan costs more than the budget. Each letter costs `letter_cost`."
LOSS_HINT = (
    "You send letters to a decile that loses money. The budget is only a maximum: stop when the "
    "response rate of the decile alone is below `letter_cost / revenue`."
)
UNUSED_HINT = (
    "A better plan exists within this budget. Start with the best deciles, and spend what is "
    "left on a part of the next one, if it is profitable. Use the arguments, not the constants "
    "of the notebook."
)


def plan_mailing(
    rates: Array, list_size: int, budget: float, letter_cost: float, revenue: float
) -> Array:
    capacities = np.where(rates * revenue > letter_cost, list_size // 10, 0)
    return np.diff(np.minimum(capacities.cumsum(), budget // letter_cost), prepend=0)


def verify_plan(plan_letters: Function) -> str:
    rates = np.array([0.62, 0.45, 0.33, 0.21, 0.14, 0.09, 0.06, 0.04, 0.02, 0.01])
    # The budget limits cases 1 and 3, and the break-even rate limits cases 2 and 4.
    cases = [(5000, 2600, 2, 20), (2000, 7000, 4, 15), (800, 150, 3, 40), (1000, 900, 6, 6)]
    for list_size, budget, letter_cost, revenue in cases:
        arguments = (list_size, budget, letter_cost, revenue)
        letters = np.asarray(plan_letters(rates.copy(), *arguments))
        require(letters.shape == (10,), PLAN_SHAPE_HINT, describe_result(letters))
        detail = (
            f"response_rates = {rates.tolist()}\n"
            f"{list_size = }, {budget = }, {letter_cost = }, {revenue = }\n"
            f"returned  {letters.tolist()}"
        )
        margins = rates * revenue - letter_cost
        require(((letters >= 0) & (letters <= list_size / 10)).all(), CAPACITY_HINT, detail)
        require(letters.sum() * letter_cost <= budget + 1e-6, BUDGET_HINT, detail)
        require(not letters[margins < 0].any(), LOSS_HINT, detail)
        best_profit = plan_mailing(rates, *arguments) @ margins
        require(letters @ margins >= best_profit - 1e-6, UNUSED_HINT, detail)
    return "It is the most profitable plan, whether the budget or the response rate limits it."


def plan_by_loop(
    rates: Array, list_size: int, budget: float, letter_cost: float, revenue: float
) -> list[float]:
    letters = []
    for rate in rates:
        count = min(list_size / 10, budget / letter_cost) if rate >= letter_cost / revenue else 0
        letters.append(count)
        budget -= count * letter_cost
    return letters


def estimate_profit(
    is_positive: Array,
    scores: Array,
    letter_count: int,
    list_size: int,
    letter_cost: float,
    revenue: float,
) -> float:
    top = np.argsort(-scores)[: round(len(scores) * letter_count / list_size)]
    return letter_count * (is_positive[top].mean() * revenue - letter_cost)


def estimate_letter_profit(is_positive: Array, scores: Array, count: int, *rest: Any) -> float:
    return estimate_profit(is_positive, scores, count, *rest) / count


GROUPS_HINT = "Return a Series or a dictionary, with one gain for each value in `groups`."
CUT_OFF_HINT = (
    "You took the top of each group separately. The mailing has one cut-off for the whole list: "
    "select the people first, then look at each group."
)
SELECTION_HINT = "This is the share of each group that gets a letter. Count only its positives."
DENOMINATOR_HINT = "Divide by the positives of that group, not by all the positives."
RATE_HINT = "This is the response rate. The gain divides by the positives, not by the letters."
QUANTILE_HINT = "You selected too many people. The top `share` is above the quantile `1 - share`."
GAIN_HINT = (
    "A group's gain is the fraction of its positives that get a letter. `share` is a fraction of "
    "the people, not a score: select the `share * len(scores)` highest scores."
)


def select_top(scores: Any, share: float) -> Any:
    return scores > np.quantile(scores, 1 - share)


def compute_gains(is_positive: Array, scores: Array, groups: Array, share: float) -> pd.Series:
    return pd.Series(select_top(scores, share)[is_positive]).groupby(groups[is_positive]).mean()


def compute_separate_gains(is_positive: Array, scores: Array, groups: Array, share: float) -> Any:
    is_selected = pd.Series(scores).groupby(groups).transform(select_top, share)
    return is_selected[is_positive].groupby(groups[is_positive]).mean()


def compute_response_rates(is_positive: Array, scores: Array, groups: Array, share: float) -> Any:
    is_selected = select_top(scores, share)
    return pd.Series(is_positive, dtype=float).where(is_selected).groupby(groups).mean()


def compute_contributions(is_positive: Array, scores: Array, groups: Array, share: float) -> Any:
    is_reached = pd.Series(select_top(scores, share) & is_positive)
    return is_reached.groupby(groups).sum() / is_positive.sum()


def compute_complement_gains(is_positive: Array, scores: Array, groups: Array, share: float) -> Any:
    return compute_gains(is_positive, scores, groups, 1 - share)


GAIN_MISTAKES: dict[str, Function] = {
    CUT_OFF_HINT: compute_separate_gains,
    SELECTION_HINT: lambda is_positive, *rest: compute_gains(np.ones_like(is_positive), *rest),
    RATE_HINT: compute_response_rates,
    DENOMINATOR_HINT: compute_contributions,
    QUANTILE_HINT: compute_complement_gains,
}


def verify_group_gains(compute_group_gains: Function) -> str:
    for share, names in [(0.25, ["Female", "Male"]), (0.4, ["east", "north", "south"])]:
        is_positive, scores = make_scored_list(1200, seed=len(names))
        # Groups of equal size, with different distributions of the score.
        noisy_scores = scores + np.random.default_rng(0).normal(0, 0.3, len(scores))
        groups = np.array(names)[pd.qcut(noisy_scores, len(names), labels=False)]
        result = compute_group_gains(is_positive.copy(), scores.copy(), groups.copy(), share)
        is_mapping = isinstance(result, pd.Series | dict) and set(result.keys()) == set(names)
        require(is_mapping, GROUPS_HINT, describe_result(result))
        gains, arguments = [result[name] for name in names], (is_positive, scores, groups, share)
        for hint, mistake in GAIN_MISTAKES.items():
            require(not np.allclose(gains, mistake(*arguments), atol=0.015), hint)
        expected = compute_gains(*arguments).to_numpy()
        require(
            np.allclose(gains, expected, atol=0.015), GAIN_HINT, describe_result(gains, expected)
        )
    return "It applies one cut-off to the whole list, and measures the gain in each group."


def compute_gains_by_loop(is_positive: Array, scores: Array, groups: Array, share: float) -> Any:
    top = np.argsort(-scores)[: int(share * len(scores))]
    return {
        name: is_positive[top][groups[top] == name].sum() / is_positive[groups == name].sum()
        for name in set(groups)
    }


QUESTIONS = [
    BehaviorExercise(
        id="lab05-scores",
        function="score_out_of_fold",
        verify=verify_scores,
        mistakes={
            SHAPE_HINT: partial(score_folds, index=...),
            LABELS_HINT: cross_val_predict,
            MODEL_HINT: lambda model, X, y: score_folds(LogisticRegression(), X, y),
            LEAK_HINT: lambda model, X, y: model.fit(X, y).predict_proba(X)[:, 1],
            COLUMN_HINT: partial(score_folds, index=np.s_[:, 0]),
            ORDER_HINT: lambda model, X, y: score_by_loop(model, X, y).sort_index(),
        },
        alternatives=[score_by_loop, partial(score_folds, cv=10, n_jobs=-1)],
    ),
    BehaviorExercise(
        id="lab05-deciles",
        function="build_decile_table",
        verify=verify_table,
        mistakes={
            TABLE_HINT: lambda *arguments: build_table(*arguments).T,
            REVERSED_HINT: lambda is_positive, scores: build_table(is_positive, -scores),
            WIDTH_HINT: partial(build_table, cut=pd.cut),
            PERCENT_HINT: replace_column("gain", lambda table: 100 * table["gain"]),
            COLUMN_HINTS["response_rate"]: replace_column(
                "response_rate", lambda table: table["response_rate"].expanding().mean()
            ),
            COLUMN_HINTS["gain"]: replace_column(
                "gain", lambda table: table["response_rate"] / table["response_rate"].sum()
            ),
            COLUMN_HINTS["lift"]: replace_column(
                "lift", lambda table: table["response_rate"] / table["response_rate"].mean()
            ),
        },
        alternatives=[build_table_by_sorting, lambda *arguments: build_table(*arguments).round(2)],
    ),
    BehaviorExercise(
        id="lab05-plan",
        function="plan_letters",
        verify=verify_plan,
        mistakes={
            PLAN_SHAPE_HINT: lambda *arguments: plan_mailing(*arguments).sum(),
            CAPACITY_HINT: lambda rates, size, *rest: plan_mailing(rates, 10 * size, *rest),
            BUDGET_HINT: lambda rates, size, budget, *rest: plan_mailing(
                rates, size, 2 * budget, *rest
            ),
            LOSS_HINT: lambda rates, *rest: plan_mailing(rates.cumsum() / range(1, 11), *rest),
            UNUSED_HINT: lambda rates, size, *rest: (
                plan_mailing(rates, size, *rest) // (size // 10) * (size // 10)
            ),
        },
        alternatives=[plan_mailing, plan_by_loop],
    ),
    Exercise(
        id="lab05-profit",
        function="estimate_profit",
        cases=[
            (*make_scored_list(20, seed=1), 250, 1000, 2, 30),
            (*make_scored_list(16, seed=2), 2000, 4000, 5, 20),
            (*make_scored_list(40, seed=3), 75, 600, 1, 12),
        ],
        expected=estimate_profit,
        mistakes={
            "You took the lowest scores. `np.argsort` sorts in increasing order.": (
                lambda is_positive, scores, *rest: estimate_profit(is_positive, -scores, *rest)
            ),
            "This is the profit on the test set. Scale it to the whole list.": (
                lambda is_positive, scores, count, size, *rest: (
                    estimate_profit(is_positive, scores, count, size, *rest) * len(scores) / size
                )
            ),
            "You used the response rate of the whole test set. Take the same share of the test "
            "set as of the list, not `letter_count` rows.": (
                lambda is_positive, scores, count, size, *rest: estimate_profit(
                    is_positive, scores, count, count, *rest
                )
            ),
            "You averaged the scores, which is what the model expects. Measure the response rate "
            "from `is_positive`.": lambda is_positive, scores, *rest: estimate_profit(
                scores, scores, *rest
            ),
            "This is the profit of one letter. Multiply it by `letter_count`.": (
                estimate_letter_profit
            ),
            "This is the revenue. Subtract the cost of every letter.": (
                lambda *case: estimate_profit(case[0], case[1], case[2], case[3], 0, case[5])
            ),
        },
    ),
    BehaviorExercise(
        id="lab05-groups",
        function="compute_group_gains",
        verify=verify_group_gains,
        mistakes={
            GROUPS_HINT: lambda *arguments: compute_gains(*arguments).to_numpy(),
            **GAIN_MISTAKES,
            GAIN_HINT: lambda is_positive, scores, *rest: compute_gains(
                is_positive, -scores, *rest
            ),
        },
        alternatives=[compute_gains, compute_gains_by_loop],
    ),
]
