import re

import pytest
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("eval/*/README.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_python_examples_run_and_links_lead_somewhere(page):
    text = page.read_text()
    for example in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(example.replace("max_samples=2000", "max_samples=64"), {})
    targets = re.findall(r"\]\((?!http)([^)#]+)(?:#[\w-]+)?\)", re.sub(r"(?s)```.*?```|`.*?`", "", text))
    assert [target for target in targets if not (page.parent / target).exists()] == []
