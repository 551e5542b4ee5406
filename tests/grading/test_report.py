import csv

import pytest

from coursekit.grading.marking import StudentResult
from coursekit.grading.report import format_class_report, serialize_results


@pytest.mark.parametrize("name", ["=1+1", "+33", "-x", "@home", "007", "1-2", "\t=1"])
def test_name_stays_text_in_a_spreadsheet(name):
    content = serialize_results([StudentResult(name)], ";")
    _, row = csv.reader(content.decode("utf-8-sig").splitlines(), delimiter=";")
    assert row[0] == f"'{name}"


def test_control_characters_and_surrogates_are_not_written():
    student = StudentResult("a\x1b[2J\udce9", problems=["b\x1b[2J\udce9"])
    assert format_class_report([student]) == "a[2J    0 of 0\n  b[2J"
    assert b"b[2J" in serialize_results([student], ",")
