"""`check` and `quiz`: what a student sees under an exercise."""

import re
from dataclasses import dataclass
from html import escape

from IPython.display import display

from .exercises import GradeResult, find_question

_HEADINGS_AND_COLORS = {
    "right": ("✓ Right.", "#009E73"),
    "wrong": ("✗ Not yet.", "#E69F00"),
    "error": ("✗ Error.", "#C4262E"),
    "unanswered": ("○ Not answered yet.", "#888888"),
}


@dataclass(frozen=True)
class CheckOutcome:
    """True if the answer is right. Unlike a bool, it adds no output at the end of a cell."""

    is_right: bool

    def __bool__(self) -> bool:
        return self.is_right

    def _ipython_display_(self) -> None:
        pass


def check(exercise_id: str, answer: object) -> CheckOutcome:
    """Test a function, and show whether it is right or which mistake it makes.

    A wrong, failing or blank answer never raises.

    Parameters
    ----------
    exercise_id : str
        The exercise's id, such as "00-mean-squared-error".
    answer : callable
        The function itself, not its result.

    Returns
    -------
    CheckOutcome
        True if the answer is right, for use in `if ck.check(...):`.

    Examples
    --------
    >>> import coursekit as ck
    >>> bool(ck.check("00-mean-squared-error", lambda y, predicted: ((y - predicted) ** 2).mean()))
    {...✓ Right...}
    True
    """
    result = find_question(exercise_id).grade(answer)
    display({"text/plain": _format_text(result), "text/html": _format_html(result)}, raw=True)
    return CheckOutcome(result.status == "right")


def quiz(question_id: str, answer: object) -> None:
    """Show whether the chosen letter is right, and why.

    Parameters
    ----------
    question_id : str
        The question's id.
    answer : str
        A letter, such as "b".

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.quiz("00-tuning-on-the-test-set", "a")
    {...✗ Not yet...}
    """
    check(question_id, answer)


def _format_text(result: GradeResult) -> str:
    return f"{_HEADINGS_AND_COLORS[result.status][0]} {result.message}\n{result.detail}".rstrip()


def _format_html(result: GradeResult) -> str:
    heading, color = _HEADINGS_AND_COLORS[result.status]
    message = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(result.message))
    detail = f'<pre style="margin:.4em 0 0;white-space:pre-wrap">{escape(result.detail)}</pre>'
    return (
        f'<div class="coursekit-{result.status} tex2jax_ignore mathjax_ignore" '
        f'style="border-left:4px solid {color};background:{color}1a;padding:.5em .8em">'
        f"<b>{heading}</b> {message}{detail if result.detail else ''}</div>"
    )
