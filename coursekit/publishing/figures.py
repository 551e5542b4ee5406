"""Export the figures that the notebooks' tagged cells draw."""

import ast
import base64
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import takewhile
from pathlib import Path
from string import Template

from .._errors import require_choice
from .._files import OutputDirectory
from ..course.cells import get_figure_name, get_source
from ..course.lessons import Lesson, list_lessons
from .execution import Execution, describe_cell, execute_lessons
from .figure_formats import EXPORTS_MEDIA_TYPE, FORMATS


@dataclass(frozen=True)
class Figure:
    """A cell tagged `figure:NAME`."""

    name: str
    caption: str
    alt: str
    cell_index: int

    @property
    def thumbnail_path(self) -> str:
        return f"thumbnails/{self.name}.png"


def list_figures(lesson: Lesson) -> list[Figure]:
    return [
        Figure(Path(f"{lesson.number}-{name}").name, *_read_caption(get_source(cell)), index)
        for index, cell in enumerate(lesson.read()["cells"])
        if (name := get_figure_name(cell))
    ]


def _read_caption(source: str) -> tuple[str, str]:
    """Return the literal arguments of `ck.show_caption`, or else the opening comment twice."""
    try:
        (statement,) = ast.parse(source[source.rindex("ck.show_caption(") :]).body
        literals = [n.value for n in ast.walk(statement) if isinstance(n, ast.Constant)]
        caption, alt = (" ".join(str(text).split()) for text in literals)
    except SyntaxError, ValueError:
        comment = takewhile(lambda line: line.startswith("#"), source.splitlines())
        caption = alt = " ".join(line.lstrip("# ") for line in comment)
    return caption, alt


def export_figures(
    lessons: Sequence[Lesson],
    output_directory: Path,
    formats: Sequence[str],
    *,
    originals: bool = False,
    force: bool = False,
) -> tuple[int, list[str]]:
    """Write the figures and an index page. Return the number written, and the failures."""
    for format_name in formats:
        require_choice(format_name, FORMATS, "format")
    figures = {lesson: found for lesson in lessons if (found := list_figures(lesson))}
    names = ["index.html"]
    for figure in (figure for found in figures.values() for figure in found):
        names += [figure.thumbnail_path, *(f"{figure.name}.{suffix}" for suffix in formats)]
    output = OutputDirectory(output_directory, names)
    figure_count, failures = 0, []
    for execution in execute_lessons(list(figures), originals=originals, force=force):
        if execution.failure:
            failures.append(execution.failure)
            continue
        files, errors = _collect_files(execution, figures[execution.lesson], formats)
        output.write_files(files)
        figure_count += len(figures[execution.lesson]) - len(errors)
        failures += errors
    output.write_files({"index.html": _render_index(output_directory).encode()})
    return figure_count, sorted(failures)


def _collect_files(
    execution: Execution, figures: list[Figure], formats: Sequence[str]
) -> tuple[dict[str, bytes], list[str]]:
    files, errors = {}, []
    for figure in figures:
        cell = execution.notebook["cells"][figure.cell_index]
        bundles = [output.get("data", {}) for output in cell.get("outputs", [])]
        bundles = [bundle for bundle in bundles if EXPORTS_MEDIA_TYPE in bundle]
        if len(bundles) != 1:
            location = describe_cell(execution.lesson, figure.cell_index + 1, cell)
            errors.append(f"{location}: it is tagged as one figure, but drew {len(bundles)}")
            continue
        for suffix in formats:
            files[f"{figure.name}.{suffix}"] = base64.b64decode(
                bundles[0][EXPORTS_MEDIA_TYPE][suffix]
            )
        files[figure.thumbnail_path] = base64.b64decode(bundles[0]["image/png"])
    return files, errors


def _render_index(output_directory: Path) -> str:
    """List every figure in the directory, so that exporting one lesson keeps the others listed."""
    sections = []
    for lesson in list_lessons():
        cards = [_render_card(figure, output_directory) for figure in list_figures(lesson)]
        if any(cards):
            title = escape(f"{lesson.number}. {lesson.title}")
            sections.append(f"<h2>{title}</h2>\n<section>\n{''.join(cards)}</section>")
    template = Path(__file__).with_name("figures.html").read_text(encoding="utf-8")
    return Template(template).substitute(sections="\n".join(sections))


def _render_card(figure: Figure, output_directory: Path) -> str:
    suffixes = [s for s in FORMATS if (output_directory / f"{figure.name}.{s}").exists()]
    if not suffixes:
        return ""
    name = escape(figure.name)
    links = " ".join(f'<a href="{name}.{suffix}">{suffix}</a>' for suffix in suffixes)
    return (
        f'<figure><a href="{name}.{suffixes[0]}"><img src="{escape(figure.thumbnail_path)}" '
        f'alt="{escape(figure.alt)}"></a><figcaption>{escape(figure.caption)}<br>'
        f"<code>{name}</code> {links}</figcaption></figure>\n"
    )
