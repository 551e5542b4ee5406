"""The lessons' claims under other seeds. Set COURSEKIT_SEEDS="101 102 103" to run this."""

import os
import re
import sys
from types import ModuleType

import matplotlib.pyplot as plt
import pytest

from coursekit.course.cells import CLAIM_TAG, get_source, get_tags
from coursekit.course.lessons import list_lessons


@pytest.mark.parametrize("seed", os.environ.get("COURSEKIT_SEEDS", "").split())
@pytest.mark.parametrize("lesson", list_lessons(), ids=lambda lesson: lesson.path.stem)
def test_claims_hold_under_seed(lesson, seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COURSEKIT_SLIDERS", "still")
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    monkeypatch.setitem(sys.modules, "__main__", module := ModuleType("__main__"))
    failures = []
    for cell in lesson.read()["cells"]:
        if cell["cell_type"] != "code":
            continue
        source = re.sub(r"(?m)^SEED = \d+", f"SEED = {seed}", get_source(cell))
        source = re.sub(r"(?m)^%.*", "", source)
        try:
            exec(source, vars(module))
        except AssertionError as error:
            if CLAIM_TAG not in get_tags(cell):
                raise
            line = source.splitlines()[error.__traceback__.tb_next.tb_lineno - 1]
            failures.append(f"{line} {error}")
    assert not failures, "\n".join(failures)
