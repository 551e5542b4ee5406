"""The built site. COURSEKIT_SITE names its directory."""

import os
from pathlib import Path

import pytest

from coursekit.course.lessons import list_lessons

expect = pytest.importorskip("playwright.sync_api").expect
SITE = os.environ.get("COURSEKIT_SITE")


@pytest.mark.skipif(not SITE, reason="set COURSEKIT_SITE to the directory of a built site")
def test_site_shows_mathematics_and_figures_folds_solutions_and_searches(open_page):
    site = Path(SITE).resolve()
    with open_page() as page:
        for lesson in list_lessons():
            page.goto((site / lesson.relative_path).with_suffix(".html").as_uri())
            expect(page.locator(".math:not(:has(mjx-container))")).to_have_count(0)
            assert page.locator("mjx-merror, mjx-mtext[style*=red]").count() == 0, lesson.number
            assert lesson.is_lab or page.locator("article img").count() > 0, lesson.number
        page.goto((site / "01_height_of_swedes.html").as_uri())
        expect(page.locator("mjx-container").nth(50)).to_be_attached()
        solution = page.locator("article details", has_text="def reducible_share").first
        expect(solution.locator("pre")).to_be_hidden()
        solution.locator("summary").click()
        expect(solution.locator("pre")).to_contain_text("return reducible")
        page.goto((site / "search.html").as_uri() + "?q=Swedes")
        expect(page.locator("#search-results")).to_contain_text("The height of Swedes")
