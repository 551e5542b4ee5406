"""The `coursekit` command. Lazy imports spare each subcommand the others' start-up."""

import argparse
import io
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from ._errors import InputError, require_number
from ._files import OutputDirectory
from .course.lab import open_lab, trust_notebooks
from .course.lessons import find_lessons, list_lessons
from .course.workspace import (
    DEFAULT_WORKSPACE,
    add_copy,
    find_default_workspace,
    make_handout,
    update_workspace,
)
lazy from .grading.marking import mark_submissions
lazy from .grading.report import format_class_report, format_student_report, serialize_results
lazy from .grading.submissions import find_submissions
lazy from .publishing.figures import export_figures
lazy from .publishing.site import build_site
lazy from .publishing.stored_outputs import refresh_outputs


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options = _build_parser().parse_args(arguments)
    try:
        failures = options.run(options) or []
    except InputError as error:
        failures = [str(error)]
    except OSError as error:
        failures = [f"{error.filename}: {error.strerror}" if error.filename else str(error)]
    except KeyboardInterrupt:
        return 130
    for failure in failures:
        print(f"coursekit: {failure}", file=sys.stderr)
    return 1 if failures else 0


def _run_init(options: argparse.Namespace) -> None:
    changes = update_workspace(options.directory)
    trust_notebooks(map(make_handout, list_lessons()))
    print(
        f"Workspace {options.directory.resolve()}: {len(changes.created)} notebooks added, "
        f"{len(changes.updated)} updated, {len(changes.kept)} kept as you left them."
    )
    for lesson in changes.outdated:
        print(
            f"{lesson.relative_path} has a newer version. "
            f'To see it: coursekit copy {lesson.number} "{options.directory}"'
        )


def _run_lab(options: argparse.Namespace) -> None:
    if options.port is not None:
        require_number(options.port, "--port", low=0, high=65535)
    _run_init(options)
    open_lab(options.directory, browser=not options.no_browser, port=options.port)


def _run_copy(options: argparse.Namespace) -> None:
    (lesson,) = find_lessons([options.lesson])
    if str(options.directory).isdigit() and not options.directory.is_dir():
        raise InputError(f"Copy one lesson at a time: {options.directory} would be taken for DIR.")
    path = add_copy(lesson, options.directory, solutions=options.solutions)
    trust_notebooks([make_handout(lesson, solutions=options.solutions)])
    print("Wrote", path.resolve())


def _run_check(options: argparse.Namespace) -> None:
    timeout_seconds = require_number(options.timeout, "--timeout", low=0.1, high=86400)
    lessons = find_lessons(options.lessons.replace(",", " ").split())
    if options.csv and options.csv.suffix.lower() != ".csv":
        raise InputError(f"--csv needs a file name that ends in .csv; got {options.csv}.")
    output_directory = options.csv and OutputDirectory(options.csv.parent, [options.csv.name])
    submissions, skipped_paths = find_submissions(options.paths or [find_default_workspace()])
    students = mark_submissions(submissions, lessons, timeout_seconds=timeout_seconds)
    if len(students) == 1:
        print("Workspace", submissions[0].path)
        print(format_student_report(students[0], lessons))
    else:
        print(format_class_report(students))
    for path in skipped_paths:
        print(f"Skipped {path.name!r}: a CSV file is not a submission.")
    if output_directory:
        content = serialize_results(students, options.delimiter)
        output_directory.write_files({options.csv.name: content})
        print("Wrote", options.csv)


def _run_figures(options: argparse.Namespace) -> list[str]:
    formats = [name.strip().lower() for name in options.format.split(",")]
    lessons = find_lessons(options.lessons)
    count, failures = export_figures(
        lessons, options.output, formats, originals=options.originals, force=options.force
    )
    print(f"Wrote {count} figures. Open {options.output / 'index.html'}")
    return failures


def _run_site(options: argparse.Namespace) -> list[str]:
    failures = build_site(options.output, force=options.force)
    if not failures:
        print(f"Wrote the site. Open {options.output / 'index.html'}")
    return failures


def _run_refresh(options: argparse.Namespace) -> list[str]:
    return refresh_outputs(find_lessons(options.lessons), force=options.force)


def _parse_path(text: str) -> Path:
    return Path(text).expanduser()


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="coursekit", description="A course on evaluating and choosing predictive models."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_command(name: str, run: Callable[..., object], summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(run=run)
        return subparser

    lab = add_command("lab", _run_lab, "make or update your workspace, and open it in JupyterLab")
    init = add_command("init", _run_init, "make or update your workspace")
    copy = add_command(
        "copy", _run_copy, "put a clean copy of a lesson, or its solutions, beside yours"
    )
    check = add_command(
        "check", _run_check, "run the exercises of workspaces, and show the progress"
    )
    figures = add_command("figures", _run_figures, "export the figures, with an index page")
    site = add_command("site", _run_site, "build the course as a static website")
    refresh = add_command("refresh", _run_refresh, "store fresh outputs in the teacher's notebooks")

    copy.add_argument("lesson", metavar="NN", help="a lesson's number, such as 02")
    copy.add_argument("--solutions", action="store_true", help="with the solutions filled in")
    default_help = f"default: the open workspace, or {DEFAULT_WORKSPACE}"
    for subparser in (lab, init, copy):
        default = find_default_workspace()
        subparser.add_argument(
            "directory",
            metavar="DIR",
            nargs="?",
            type=_parse_path,
            default=default,
            help=default_help,
        )
    lab.add_argument("--no-browser", action="store_true", help="only print the address to open")
    lab.add_argument("--port", type=int, help="default: the first free one from 8888")

    check.add_argument(
        "paths",
        metavar="PATH",
        nargs="*",
        type=_parse_path,
        help=f"a workspace, a notebook, or a directory of them ({default_help})",
    )
    check.add_argument(
        "--lessons", metavar="NN,NN", default="", help="such as 15,16 (default: every lesson)"
    )
    check.add_argument("--csv", metavar="FILE", type=_parse_path, help="write a row per student")
    check.add_argument(
        "--delimiter",
        choices=[",", ";"],
        metavar="CHAR",
        help="',' or ';' (default: the one that Excel expects with this computer's settings)",
    )
    check.add_argument(
        "--timeout", metavar="SECONDS", type=float, default=10, help="per exercise (default: 10)"
    )

    for subparser, name in ((figures, "figures"), (site, "site")):
        subparser.add_argument(
            "-o", "--output", metavar="DIR", type=_parse_path, default=name, help=f"default: {name}"
        )
    for subparser in (figures, refresh):
        subparser.add_argument("lessons", metavar="NN", nargs="*", help="default: every lesson")
    for subparser in (figures, site, refresh):
        subparser.add_argument("--force", action="store_true", help="ignore cached results")
    figures.add_argument("--format", default="png", help="any of png,svg,pdf (default: png)")
    figures.add_argument(
        "--originals", action="store_true", help="use the lectures' own data, which is downloaded"
    )
    return parser
