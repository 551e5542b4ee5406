"""A lesson as a student meets it, from the README's first command."""

import re
from pathlib import Path

import pytest

expect = pytest.importorskip("playwright.sync_api").expect


def test_student_reads_runs_moves_a_slider_and_answers(open_lab, open_notebook, tmp_path):
    readme = (Path(__file__).parents[2] / "README.md").read_text("utf-8")
    command = re.search(r"```sh\n(.+coursekit lab)\n```", readme)[1]
    with open_lab(tmp_path, ["bash", "-c", f'{command} "$@"', "bash"]) as page:
        expect(page.get_by_role("heading", name="00. Start here")).to_be_visible()
        address = re.match(r"http://[^/]+", page.url)[0]
        with page.context.browser.new_context() as anonymous:
            assert anonymous.request.get(f"{address}/api/contents").status == 403

        lesson = open_notebook(page, "02_flexibility.ipynb")
        expect(lesson).to_contain_text("each time you come back")
        figure = lesson.locator(".jp-CodeCell", has_text="Figure: one row of the smoother matrix")
        expect(figure.locator("img")).to_be_visible()
        expect(figure.get_by_role("img", name="tall narrow peak")).to_be_attached()
        expect(figure.locator(".cm-content")).to_be_hidden()
        figure.locator(".jp-InputPlaceholder .jp-Placeholder-content").click()
        expect(figure.locator(".cm-content")).to_contain_text("smoother_matrix")

        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        expect(lesson.locator(".jp-CodeCell").last).to_contain_text("Not answered yet")
        assert lesson.locator('[data-mime-type="application/vnd.jupyter.stderr"]').count() == 0

        slider = lesson.locator(".jp-CodeCell", has=page.locator(".noUi-handle"))
        before = slider.locator("img").get_attribute("src")
        slider.locator(".noUi-handle").first.press("ArrowRight")
        expect(slider.locator("img")).not_to_have_attribute("src", before)

        exercise = lesson.locator(".jp-CodeCell", has_text="def running_mean_df")
        for formula, feedback in [
            ("n / (2 * h + 1)", "Near the ends they are shorter"),
            ("sum(1 / (min(i, h) + min(n - 1 - i, h) + 1) for i in range(n))", "✓ Right"),
            ('n\nck.datasets.load("ozon")', "InputError: Unknown dataset 'ozon'"),
        ]:
            exercise.locator(".cm-content").fill(
                f"def running_mean_df(n, h): return {formula}\n"
                'ck.check("02-running-mean", running_mean_df)'
            )
            exercise.locator(".cm-content").press("Control+Enter")
            expect(exercise.locator(".jp-OutputArea")).to_contain_text(feedback)
        expect(exercise.locator(".jp-OutputArea")).not_to_contain_text("Traceback")
