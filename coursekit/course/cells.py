"""The role of a notebook cell, read from its tags and its solution markers."""

import re
from typing import Any

type Cell = dict[str, Any]

FIGURE_TAG_PREFIX = "figure:"
CLAIM_TAG = "claim"
"""Assertions that back the prose. They run in the tests and are in no student's copy."""
SCAFFOLD_TAG = "scaffold"
"""Code that prepares or formats a result, and teaches nothing itself."""
ANSWER_TAG = "answer"
"""A cell outside an exercise whose output gives an answer away."""

_SOLUTION_REGION = re.compile(
    r"^(?P<indent> *)### BEGIN SOLUTION *\n(?P<body>.*?)^ *### END SOLUTION *$", re.M | re.S
)
_SOLUTION_MARKER = re.compile(r"###\s*(BEGIN|END)\s+SOLUTION", re.I)


def get_source(cell: Cell) -> str:
    return "".join(cell["source"])


def set_source(cell: Cell, source: str) -> None:
    cell["source"] = source.splitlines(keepends=True)


def get_tags(cell: Cell) -> list[str]:
    return cell["metadata"].get("tags", [])


def get_figure_name(cell: Cell) -> str | None:
    tags = (tag for tag in get_tags(cell) if tag.startswith(FIGURE_TAG_PREFIX))
    return next((tag.removeprefix(FIGURE_TAG_PREFIX) for tag in tags), None)


def is_scaffolding(cell: Cell) -> bool:
    """Whether the cell starts collapsed: its output is what a student reads."""
    return cell["cell_type"] == "code" and bool(
        get_figure_name(cell)
        or {CLAIM_TAG, SCAFFOLD_TAG} & set(get_tags(cell))
        or "ck.say(" in get_source(cell)
    )


def has_solution_marker(source: str) -> bool:
    return bool(_SOLUTION_MARKER.search(source))


def blank_solutions(cell: Cell) -> str:
    """Return the cell's source with a prompt in place of each solution region."""

    def make_prompt(region: re.Match[str]) -> str:
        if cell["cell_type"] != "code":
            return "*Double-click this cell, and write your answer here.*"
        if region["indent"]:
            return (
                f"{region['indent']}raise NotImplementedError  # Replace this line with your code."
            )
        if choice := re.fullmatch(r"""(\w+) = ["']\w["'] *\n""", region["body"]):
            return f"{choice[1]} = ...  # Replace the dots with a letter, in quotes."
        # A top-level raise would stop Run All.
        return "# Write your code here."

    return _SOLUTION_REGION.sub(make_prompt, get_source(cell))


def strip_solution_markers(source: str) -> str:
    return _SOLUTION_REGION.sub(lambda region: region["body"].rstrip("\n"), source)
