import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import coursekit as ck


def test_overlapping_labels_are_spread_around_their_lines():
    ax = Figure().subplots()
    for name, end in [("a", 0.49), ("b", 0.5), ("c", 0.51), ("far", 0.9), ("_hidden", 0.1)]:
        ax.plot([0, 1], [0, end], label=name)
    ax.set_ylim(0, 1)
    ck.plots.label_lines(ax, gap=0.1)
    heights = pd.Series({text.get_text(): text.get_position()[1] for text in ax.texts})
    assert heights.index.tolist() == ["a", "b", "c", "far"]
    assert np.allclose(heights, [0.4, 0.5, 0.6, 0.9])
    assert np.allclose([text.xy[1] for text in ax.texts], [0.49, 0.5, 0.51, 0.9])


@pytest.mark.parametrize("name", [r"$\nonsense$", "_first", "<b>x</b>"])
def test_plain_label_is_rendered_and_listed(name):
    figure = Figure()
    ax = figure.subplots()
    ax.plot([0, 1], label=ck.plots.plain(name))
    (entry,) = ax.legend().get_texts()
    figure.draw_without_rendering()
    assert entry.get_text().replace(r"\$", "$").strip() == name


@pytest.mark.parametrize(
    ("name", "markdown"), [("<b>x</b>", "`<b>x</b>`"), ("a`b", "`` a`b ``"), ("a\nb", "`a b`")]
)
def test_literal_returns_code_span(name, markdown):
    assert ck.literal(name) == markdown


def test_figure_legend_replaces_panel_legends_without_duplicates():
    figure = Figure(layout="constrained")
    for ax, name in zip(figure.subplots(1, 2), "AB", strict=True):
        ck.plots.roc({name: ck.rank([0, 1], [0, 1])}, ax=ax)
    labels = [text.get_text() for text in ck.plots.figure_legend(figure).texts]
    assert labels == ["A (AUC 1.000)", "random", "B (AUC 1.000)"]
    assert [ax.get_legend() for ax in figure.axes] == [None, None]
