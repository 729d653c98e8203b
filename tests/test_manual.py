"""The manual's links lead somewhere, and the options in its examples exist."""

import re
import shlex

from harness import ROOT

README = ROOT / "README.md"
PAGES = [README, ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```\w*\n(.*?)^```", re.DOTALL | re.MULTILINE)


def links(page):
    """The file and the anchor of each link within the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text()))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_reaches_every_page():
    assert set(PAGES) - {path for path, _ in links(README)} == {README}


def test_links_lead_somewhere():
    broken = [(page.name, path.name, anchor) for page in PAGES for path, anchor in links(page)
              if not path.exists() or anchor and anchor not in anchors(path)]
    assert broken == []


def test_examples_parse(traza):
    blocks = "".join(block for page in PAGES for block in BLOCK.findall(page.read_text()))
    examples = re.findall(r"^(?:\$ )?(?:sudo )?traza (.*)", blocks.replace("\\\n", ""), re.M)
    assert examples
    for example in examples:
        words = shlex.split(re.sub(r"-p \$\S+", "-p 1", example), comments=True)
        end = min([words.index(word) for word in ("--", "|", ">") if word in words] + [len(words)])
        assert traza(*words[:end], "--help").stdout.startswith("Usage:")
