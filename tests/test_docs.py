"""The manual's examples, run."""

import json
import re
from pathlib import Path

import pytest

from tests.repository import write
from tests.worker.shop import prooftier
from worker.cli import example
from worker.service.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


def test_the_readme_shows_what_the_demo_prints():
    def with_any_key(text):
        return re.sub(r"key\s+[0-9a-f]{12}", "key", text)

    assert with_any_key(prooftier("demo").stdout) == with_any_key(block("README.md", "text"))


def test_the_documented_submission_is_reproduced_with_no_warning(tmp_path):
    shop, _ = example.make_shop(tmp_path)
    done = prooftier("check", "-", "--repo", shop, "--format", "json", input=block("docs/check.md", "json"))
    result = json.loads(done.stdout)
    assert (done.returncode, result["findings"][0]["tier"], result["warnings"]) == (1, "REPRODUCED", [])


def test_the_documented_probes_are_reproduced_with_no_warning(tmp_path):
    shop, _ = example.make_shop(tmp_path)
    write(
        shop, {"web/price.ts": "export function cents(euros: number): number {\n  return Math.floor(euros * 100);\n}\n"}
    )
    done = prooftier("check", "-", "--repo", shop, "--format", "json", input=block("docs/probes.md", "json"))
    result = json.loads(done.stdout)
    assert ([finding["tier"] for finding in result["findings"]], result["warnings"]) == (["REPRODUCED"] * 3, [])
    assert result["findings"][0]["reproduction"]["fix"] == "fixes"


def test_the_documented_search_finds_the_documented_line(tmp_path):
    write(tmp_path, {"names.py": "def initial(name: str) -> str:\n    return name[0]\n"})
    done = prooftier("check", "-", "--repo", tmp_path, "--format", "json", input=block("docs/search.md", "json"))
    proof = json.loads(done.stdout)["findings"][0]["witnesses"][-1]["evidence"]
    assert proof["probe"]["script"].strip() == block("docs/search.md", "text").strip()


def test_every_setting_is_documented():
    page = (ROOT / "docs/service.md").read_text()
    assert [name for name in Settings.model_fields if f"PROOFTIER_{name.upper()}" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_page(page):
    links = re.findall(r"\]\(([\w/]+\.md)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def anchors(page):
    """As GitHub makes them from a page's headings."""
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.+)", prose)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_to_a_section_leads_to_a_heading(page):
    links = re.findall(r"\]\(([\w/]+\.md)?#([\w-]+)\)", page.read_text())
    assert [(to, part) for to, part in links if part not in anchors(page.parent / (to or page.name))] == []
