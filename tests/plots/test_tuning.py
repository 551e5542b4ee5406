import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import coursekit as ck

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 30))
Y = X[:, :3] @ [9, 6, 3] + RNG.normal(size=40)


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.draw_without_rendering()


@pytest.mark.parametrize(
    ("model", "grid", "scale"),
    [
        (Ridge(), {"alpha": [10, 0.1, 1, 100]}, "log"),
        (KNeighborsRegressor(), {"n_neighbors": range(1, 9)}, "linear"),
        (DecisionTreeRegressor(), {"ccp_alpha": [0, 0.1, 1, 10]}, "symlog"),
    ],
)
def test_risk_curve_draws_table_and_marks_both_choices(model, grid, scale, ax):
    tuned = ck.Tuned(model, grid, 3).fit(X, Y)
    assert ck.plots.risk_curve(tuned, ax=ax).get_xscale() == scale
    table = tuned.risks_.to_numpy()
    line, _, (bars,) = ax.containers[0]
    ordered = table[table[:, 0].argsort()]
    np.testing.assert_allclose(line.get_xydata(), ordered[:, :2])
    np.testing.assert_allclose(np.ptp(bars.get_segments(), axis=1)[:, 1], 2 * ordered[:, 2])
    marks = [mark.get_xydata()[0] for mark in ax.lines[-3:-1]]
    np.testing.assert_allclose(marks, table[[tuned.min_index_, tuned.one_se_index_], :2])
    assert ax.lines[-1].get_ydata()[0] == table[tuned.min_index_, 1:].sum()
    assert [text.get_text().partition(" at ")[0] for text in ax.get_legend().texts] == [
        "minimum",
        "one-SE choice",
        "minimum + 1 SE",
        "cross-validation ± 1 SE",
    ]


def test_risk_curve_has_line_per_value_of_second_parameter(ax):
    grid = {"max_depth": [1, 2, None], "splitter": ["best", "random"]}
    ck.plots.risk_curve(ck.Tuned(DecisionTreeRegressor(), grid, 3).fit(X, Y), ax=ax)
    assert [bars.get_label() for bars in ax.containers] == [
        "splitter = best ± 1 SE",
        "splitter = random ± 1 SE",
    ]
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["1", "2", "None"]


def test_risk_map_puts_each_risk_in_its_cell(ax):
    tuned = ck.Tuned(KNeighborsRegressor(), {"n_neighbors": [5, 1, 3], "p": [2, 1]}, 3).fit(X, Y)
    ck.plots.risk_map(tuned, ax=ax)
    expected = tuned.risks_.pivot(index="p", columns="n_neighbors", values="risk")
    np.testing.assert_allclose(ax.images[0].get_array(), expected)
    assert len(ax.texts) == 6


def test_close_values_get_distinct_labels(ax):
    grid = {"alpha": [1, 2, 3], "tol": [1.0001e-3, 1.0002e-3]}
    ck.plots.risk_curve(ck.Tuned(Ridge(), grid, cv=3).fit(X, Y), ax=ax)
    assert [bars.get_label() for bars in ax.containers] == [
        "tol = 0.0010001 ± 1 SE",
        "tol = 0.0010002 ± 1 SE",
    ]


def test_invalid_input_raises():
    tuned = ck.Tuned(Ridge(), {"alpha": [1, 2]}, 3)
    with pytest.raises(ck.InputError, match="fitted Tuned"):
        ck.plots.risk_curve(tuned)
    with pytest.raises(ck.InputError, match="two parameters"):
        ck.plots.risk_map(tuned.fit(X, Y))
    with pytest.raises(ck.InputError, match="result of"):
        ck.plots.coefficient_path(tuned)
