import numpy as np
import pytest

import coursekit as ck


def test_rare_classes_raise_until_settled(table):
    table.loc[:10, "town"] = ["Pau"] * 6 + ["Dax"] * 5
    with pytest.raises(ck.InputError, match=r"(?s)'Pau', 'Dax': 11 rows.*rare_classes="):
        ck.audit(table, "town")
    assert ck.audit(table, "town", rare_classes="keep").y.equals(table["town"])
    assert ck.audit(table, "town", rare_classes="drop").y.equals(table["town"][11:])
    assert ck.audit(table, "town", rare_classes="pool").y.value_counts()["(rare classes)"] == 11


def test_few_integers_are_classes_unless_one_is_rare(table, get_findings):
    table["grade"] = np.resize([1.0, 2, 3, np.nan], len(table))
    result = ck.audit(table, "grade")
    assert (result.task, set(result.y)) == ("classification", {"1", "2", "3"})
    assert len(get_findings(result, "task")) == 1
    table.loc[0, "grade"] = 4
    with pytest.raises(ck.InputError, match="task='regression'"):
        ck.audit(table, "grade")
    assert ck.audit(table, "grade", task="regression").y.dtype == float


@pytest.mark.parametrize(
    ("positive", "negative"), [(1, 0), (1, -1), (True, False), ("Yes", "No"), ("VRAI", "FAUX")]
)
def test_conventional_label_is_positive_even_if_frequent(table, positive, negative):
    table["flag"] = np.resize([positive, positive, negative], len(table))
    assert ck.audit(table, "flag").positive == str(positive)
    assert ck.audit(table, "flag", positive=negative).positive == str(negative)


def test_rarer_class_is_positive_otherwise(table):
    table["state"] = np.resize(["sain", "sain", "malade"], len(table))
    assert ck.audit(table, "state").positive == "malade"
