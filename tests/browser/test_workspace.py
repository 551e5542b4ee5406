"""A workspace in JupyterLab, in Chromium: first visit, return, file list and terminal."""

import json
import re

import pytest

from coursekit.cli import main
from coursekit.course.lessons import list_lessons
from coursekit.course.workspace import update_workspace

playwright = pytest.importorskip("playwright.sync_api")
FIRST, SECOND = list_lessons()[:2]


@pytest.fixture(scope="class")
def workspace(tmp_path_factory):
    directory = tmp_path_factory.mktemp("workspace").resolve()
    main(["init", str(directory)])
    return directory


class TestFirstVisit:
    @pytest.fixture(scope="class")
    @classmethod
    def page(cls, open_lab, workspace):
        with open_lab(workspace) as page:
            page.wait_for_function(
                "path => jupyterapp.shell.currentWidget?.context?.path === path",
                arg=FIRST.relative_path,
            )
            yield page

    def test_no_news_popup_appears(self, page):
        plugin = "@jupyterlab/apputils-extension:announcements"
        assert not page.evaluate("id => jupyterapp.isPluginActivated(id)", plugin)
        assert page.get_by_text("Jupyter news").count() == 0

    def test_copies_differ_at_the_start_of_their_names(self, page, workspace):
        lesson = max(list_lessons(), key=lambda lesson: len(lesson.path.name) * (not lesson.is_lab))
        main(["copy", lesson.number, str(workspace)])
        main(["copy", lesson.number, str(workspace), "--solutions"])
        page.evaluate("jupyterapp.commands.execute('filebrowser:refresh')")
        names = page.locator(".jp-DirListing-itemText", has_text=lesson.path.stem)
        playwright.expect(names).to_have_count(3)
        assert len({name[:5] for name in names.all_inner_texts()}) == 3

    def test_stored_outputs_show_and_viewing_is_no_change(self, page, workspace, open_notebook):
        selectors = {
            "image/png": "img",
            "text/html": "table",
            "text/markdown": ".jp-RenderedMarkdown p",
        }
        path = next(
            path
            for path in sorted(workspace.glob("[0-9]*.ipynb"))
            if all(f'"{mime_type}"' in path.read_text("utf-8") for mime_type in selectors)
        )
        open_notebook(page, path.name)
        assert page.evaluate(
            "[...panel.model.cells].filter(cell => cell.type === 'code').every(c => c.trusted)"
        )
        outputs = page.locator(".jp-NotebookPanel:visible .jp-OutputArea")
        for mime_type, selector in selectors.items():
            index = next(
                index
                for index, cell in enumerate(json.loads(path.read_bytes())["cells"])
                if any(mime_type in output.get("data", ()) for output in cell.get("outputs", ()))
            )
            page.evaluate("index => panel.content.scrollToItem(index)", index)
            playwright.expect(outputs.locator(f"{selector}:visible").first).to_be_visible()
        content = path.read_bytes()
        page.evaluate("jupyterapp.commands.execute('notebook:show-all-cell-code')")
        page.evaluate("panel.context.save()")
        assert path.read_bytes() != content
        assert update_workspace(workspace).kept == []

    def test_terminal_acts_on_the_open_workspace(self, page, workspace, wait_until):
        page.evaluate("async () => { await jupyterapp.commands.execute('terminal:create-new') }")
        page.locator(".jp-Terminal").click()
        page.keyboard.type("cd ..; coursekit copy 01\n")
        wait_until((workspace / f"clean_{SECOND.path.name}").exists)


def test_return_opens_the_last_notebook(open_lab, workspace, open_notebook, wait_until):
    with open_lab(workspace) as page:
        playwright.expect(page.locator(".jp-NotebookPanel")).to_be_visible()
        open_notebook(page, SECOND.relative_path)
        expected = re.compile(f'"current": ?"notebook:{SECOND.relative_path}"')
        layout_directory = workspace / ".jupyter-layout"
        wait_until(lambda: any(expected.search(p.read_text()) for p in layout_directory.glob("*")))
    with open_lab(workspace) as page:
        page.wait_for_function(
            "path => jupyterapp.shell.currentWidget?.context?.path === path",
            arg=SECOND.relative_path,
        )
