"""The manual's examples run, its links lead somewhere, and the API reference is current."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {page.name: re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S) for page in PAGES}


@pytest.mark.parametrize("name", [name for name, blocks in EXAMPLES.items() if blocks])
def test_examples_run_and_their_assertions_hold(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    script = tmp_path / "example.py"  # compiled rules need a source file
    script.write_text("\n".join(EXAMPLES[name]))
    assert "th" in runpy.run_path(str(script), run_name="example") or "townhall" in script.read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_api_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs" / "write_api.py"))["reference"]
    assert (ROOT / "docs" / "api.md").read_text() == reference(), "run `make api`"
