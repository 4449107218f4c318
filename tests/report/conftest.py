import pytest

from asag.metrics import evaluate
from asag.report import render_report

ABOUT = {
    "title": "Circuits",
    "model": "tiny",
    "trained": True,
    "note": None,
    "settings": {"train": {"seeds": [1, 2]}},
    "versions": {"asag": "0.1.0"},
}


@pytest.fixture
def show(chromium, tmp_path):
    """Opens a run's report, and checks afterwards that it asked for nothing and raised no error."""
    context = chromium.new_context()
    page, path = context.new_page(), tmp_path / "report.html"
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
    page.on("pageerror", errors.append)

    def open_report(tables, **about):
        path.write_text(render_report(tables, evaluate(tables), ABOUT | about), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    open_report.errors = errors
    yield open_report
    context.close()
    assert (set(requests), errors) == ({path.as_uri()}, [])
