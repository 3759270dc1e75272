import runpy

from support import ROOT


def test_the_page_is_what_the_code_says():
    tool = runpy.run_path(str(ROOT / "tools" / "operators_page.py"))
    assert tool["PAGE"].read_text(encoding="utf-8") == tool["page"](), "run tools/operators_page.py"
