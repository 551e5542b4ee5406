"""Every public function and plot, on DataFrames and text labels, at three sizes."""

import io
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import coursekit as ck

from .harness import measure_workload

Workloads = Iterator[tuple[str, Callable[[], Any]]]
COSTS = ck.Costs(tp=-1, fn=20, fp=1)


def make_plot_workload(
    plot: Callable[..., Any], *arguments: Any, **options: Any
) -> Callable[[], None]:
    """A plot is timed up to its PNG, which is what a notebook waits for."""

    def render_plot() -> None:
        figure = Figure(layout="constrained")
        plot(*arguments, ax=figure.subplots(), **options)
        figure.savefig(io.BytesIO(), format="png")

    return render_plot


def iter_score_workloads(n: int) -> Workloads:
    rng = np.random.default_rng(n)
    ill = rng.random(n) < 0.2
    truth = pd.Series(np.where(ill, "ill", "well"))
    score, other = (
        pd.Series(1 / (1 + np.exp(-rng.normal(ill * shift - 1)))) for shift in (1.2, 0.9)
    )
    predicted = pd.Series(np.where(score > 0.5, "ill", "well"))
    weights = pd.Series(rng.random(n))

    def rank_scores(scores: pd.Series = score) -> Any:
        return ck.rank(truth, scores, pos_label="ill")

    r, both = rank_scores(), {"a": rank_scores(), "b": rank_scores(other)}
    folds = [ck.rank(ill[k::10], score[k::10].to_numpy()) for k in range(10)]
    yield "auc", lambda: ck.auc(truth, score, pos_label="ill")
    yield "auc, weighted", lambda: ck.auc(truth, score, pos_label="ill", sample_weight=weights)
    for table in ("roc", "hull", "cost_curve", "precision_recall", "f_curve", "lift_table"):
        yield f"rank(...).{table}", partial(lambda name: getattr(rank_scores(), name)(), table)
    yield "rank(...).best_threshold", lambda: rank_scores().best_threshold(COSTS)
    yield "rank(...).best_share", lambda: rank_scores().best_share(revenue=8, cost=1)
    yield "auc_interval, DeLong", lambda: rank_scores().auc_interval()
    yield "auc_interval, 100 resamples", lambda: r.auc_interval("bootstrap", n_resamples=100)
    yield "delong_test", lambda: ck.delong_test(truth, score, other, pos_label="ill")
    yield "convex_hull", lambda: ck.convex_hull(both)
    yield "average_roc, 10 folds", lambda: ck.average_roc(folds).roc()
    yield (
        "Confusion.from_labels",
        lambda: ck.Confusion.from_labels(truth, predicted, pos_label="ill"),
    )
    yield "Costs.decide", lambda: COSTS.decide(score)
    for plot in ("roc", "hull", "cost_curve", "gain", "lift", "precision_recall", "f_curve"):
        yield f"plots.{plot}", make_plot_workload(getattr(ck.plots, plot), both)
    yield "plots.profit", make_plot_workload(ck.plots.profit, both, revenue=8, cost=1)
    yield "plots.mean_roc", make_plot_workload(ck.plots.mean_roc, ck.average_roc(folds))
    yield "plots.confusion", make_plot_workload(ck.plots.confusion, r.confusion(0.5))


def iter_table_workloads(n: int) -> Workloads:
    rng = np.random.default_rng(n)
    X = pd.DataFrame(rng.normal(size=(n, 12)).round(4)).add_prefix("x")
    y = np.sin(2 * X["x0"]) + X["x1"] + rng.normal(size=n)
    label = pd.Series(np.where(y > 0, "high", "low"))
    mixed = X.assign(town=rng.choice(["Lyon", "Nîmes", "Sète", "Toulouse"], n))
    x, spline, dfs = X["x0"], ck.SmoothingSpline(df=8), {"df": range(2, 21)}
    alphas = np.geomspace(1e-4, 1, 50)

    def make_tuned(model: Any, parameter: str) -> Any:
        steps = make_pipeline(StandardScaler(), model)
        return ck.Tuned(steps, {f"{steps.steps[-1][0]}__{parameter}": alphas})

    def run_comparison() -> Any:
        methods = ck.lecture_methods("classification", only=["logistic", "LDA", "tree"])
        return ck.compare(methods, mixed, label, n_splits=2, pos_label="high", progress=False)

    def decompose_error() -> Any:
        return ck.bias_variance(spline, x, np.sin, noise_sd=1, vary=dfs)

    nested = {p: X.iloc[:, :p] for p in range(1, 13)}
    yield "SmoothingSpline, fit and predict", lambda: spline.fit(x, y).predict(x)
    yield "bias_variance, 19 df", decompose_error
    yield "criteria, 12 models", lambda: ck.criteria(nested, y)
    yield "stepwise", lambda: ck.stepwise(mixed, y)
    yield "coefficient_path", lambda: ck.coefficient_path(X, y, penalty="lasso")
    yield "bootstrap_risk, 20", lambda: ck.bootstrap_risk(LinearRegression(), X, y, n_resamples=20)
    yield "Tuned, ridge", lambda: make_tuned(Ridge(), "alpha").fit(X, y)
    yield "Tuned, lasso", lambda: make_tuned(Lasso(), "alpha").fit(X, y)
    pruned = DecisionTreeRegressor(min_samples_leaf=20)
    yield "Tuned, pruning", lambda: make_tuned(pruned, "ccp_alpha").fit(X, y)
    yield "compare, 3 methods × 2 splits", run_comparison
    yield "audit", lambda: ck.audit(mixed.assign(label=label), "label")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "french.csv")
        mixed.to_csv(path, sep=";", decimal=",", encoding="cp1252", index=False)
        yield "read_table, French Excel", lambda: ck.read_table(path)
    plane = X[["x0", "x1"]]
    classifier = LogisticRegression().fit(plane, label)
    yield (
        "plots.decision_boundary",
        make_plot_workload(ck.plots.decision_boundary, classifier, plane, label),
    )
    yield "plots.bias_variance", make_plot_workload(ck.plots.bias_variance, decompose_error())
    yield "plots.criteria", make_plot_workload(ck.plots.criteria, ck.criteria(nested, y))
    yield (
        "plots.coefficient_path",
        make_plot_workload(ck.plots.coefficient_path, ck.coefficient_path(X, y)),
    )
    yield (
        "plots.risk_curve",
        make_plot_workload(ck.plots.risk_curve, make_tuned(Ridge(), "alpha").fit(X, y)),
    )
    grid: dict[str, list[float]] = {"alpha": [0.1, 1, 10], "fit_intercept": [True, False]}
    yield "plots.risk_map", make_plot_workload(ck.plots.risk_map, ck.Tuned(Ridge(), grid).fit(X, y))
    yield "plots.risk_boxes", make_plot_workload(ck.plots.risk_boxes, run_comparison())


def print_report(name_filter: str) -> None:
    for iter_workloads, sizes in [
        (iter_score_workloads, (300, 10**5, 10**6)),
        (iter_table_workloads, (300, 10**4, 10**5)),
    ]:
        print("\n| Rows |", " | ".join(f"{n:,}" for n in sizes), "| Last tenfold step |")
        print("|---|---|---|---|---|")
        for row in zip(*map(iter_workloads, sizes), strict=True):
            if name_filter in (name := row[0][0]):
                costs = [measure_workload(work, budget_seconds=0.3) for _, work in row]
                step = costs[2].seconds / costs[1].seconds
                print(f"| {name} |", " | ".join(map(str, costs)), f"| {step:.1f}× |", flush=True)
