"""Lesson 19 in JupyterLab: no result outlives the settings that produced it."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

RUN_ALL = "jupyterapp.commands.execute('notebook:run-all-cells').catch(() => null)"


def test_results_never_outlive_their_settings(open_lab, open_notebook, tmp_path):
    with open_lab(tmp_path) as page:
        expect(page.get_by_role("heading", name="00. Start here")).to_be_visible()
        open_notebook(page, "19_your_own_data.ipynb")
        # Playwright also counts lesson 00, in a background tab, as visible.
        lesson = page.locator(f'[id="{page.evaluate("panel.id")}"]')
        outputs = lesson.locator(".jp-OutputArea-output")

        def run_cell(text, source=None):
            """Run the first code cell that contains `text`, and return its outputs as JSON."""
            return page.evaluate(
                """async ([text, source]) => {
                    const index = panel.content.widgets.findIndex(({model}) =>
                        model.type === "code" && model.sharedModel.source.includes(text));
                    if (source) panel.content.widgets[index].model.sharedModel.setSource(source);
                    panel.content.deselectAll();
                    panel.content.activeCellIndex = index;
                    await jupyterapp.commands.execute("notebook:run-cell").catch(() => null);
                    await panel.sessionContext.session.kernel.requestKernelInfo();
                    return JSON.stringify(panel.content.widgets[index].model.outputs.toJSON());
                }""",
                [text, source],
            )

        def run_all_cells():
            page.evaluate(RUN_ALL)
            page.evaluate(
                "async () => { await panel.sessionContext.session.kernel.requestKernelInfo() }"
            )

        # The stored outputs name their data.
        report = lesson.locator(".jp-OutputArea", has_text="This is the result to report")
        expect(report).to_contain_text("Computed from the bank example")

        page.evaluate(
            """() => {
                const cell = panel.content.widgets[3].model.sharedModel;
                cell.setSource(cell.source.replace("N_SPLITS = None", "N_SPLITS = 2"));
            }"""
        )
        run_all_cells()
        expect(lesson.locator(".jp-CodeCell").last).to_contain_text("Not answered yet")
        first_report = run_cell("the result to report")
        assert "N_SPLITS = 2" in first_report
        for _ in range(2):
            assert "Computed from" in run_cell("bootstrap_means = []")
        assert (
            run_cell("the result to report").split("execution_count")[0]
            == (first_report.split("execution_count")[0])
        )
        run_cell("def rows_needed", "Z = 1.96\ndef rows_needed(losses, margin): return Z")

        # One setting is changed, and the cells in between are skipped.
        run_cell("PATH = None", 'PATH = "missing.csv"\nTARGET = "y"')
        assert "not been computed with the current" in run_cell("final_model = ")

        run_all_cells()
        expect(outputs.filter(has_text="missing.csv").first).to_be_in_viewport()
        expect(lesson.locator(".coursekit-source")).to_have_count(0)
        expect(outputs.locator("table, img")).to_have_count(0)

        # The student ignores the error, and continues one cell at a time.
        for text in ["audit = ck.audit", "the result to report", "final_model = "]:
            assert "missing.csv" in run_cell(text)
        expect(outputs.locator("table, img")).to_have_count(0)
        expect(outputs.filter(has_text="Traceback")).to_have_count(0)
        assert "1.96" in run_cell("def rows_needed", "rows_needed(0, 0)")

        (tmp_path / "clients.csv").write_text("age,churn\n30,yes\n40,no\n")
        run_cell("missing.csv", 'PATH = "clients.csv"\nTARGET = None')
        run_all_cells()
        error = outputs.filter(has_text="TARGET is empty. Fill it in").first
        expect(error).to_be_in_viewport()
        expect(error).to_contain_text("churn")
