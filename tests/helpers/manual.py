"""Reads the pages of the manual: their code, their commands, their headings and their links."""

import re
from dataclasses import dataclass

import yaml

from support import ROOT

_FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_SPAN = re.compile(r"`([^`]+)`")
# Two words, as in `arenac verify`, are a command's name.
_INLINE_COMMAND = re.compile(r"(?:arenac \S+|scons|python3?|pip|git|tools/test) .*")


@dataclass(frozen=True)
class Block:
    language: str
    text: str


@dataclass(frozen=True)
class Script:
    """Commands that follow each other in one shell."""

    commands: tuple[str, ...]
    shown: str = ""
    """What the page says that the last one prints."""


class Page:
    def __init__(self, path):
        self.path, self.name, self.text = path, path.relative_to(ROOT).as_posix(), path.read_text(encoding="utf-8")
        self.blocks = [Block(*match.groups()) for match in _FENCE.finditer(self.text)]
        self.prose = _FENCE.sub("", self.text)
        self.spans = [" ".join(span.split()) for span in _SPAN.findall(self.prose)]

    def code(self, language):
        return [block.text for block in self.blocks if block.language == language]

    @property
    def scripts(self):
        """Those in blocks, in the page's order, and then those in its sentences and tables."""
        scripts = []
        for block, following in zip(self.blocks, [*self.blocks[1:], Block("", "")], strict=False):
            if block.language == "sh":
                scripts.append(Script(_commands(block.text), following.text * (following.language == "text")))
            elif block.language == "yaml" and (steps := workflow_steps(block.text)):
                scripts.append(Script(_commands("\n".join(step.get("run", "") for step in steps))))
        inline = dict.fromkeys(span for span in self.spans if _INLINE_COMMAND.fullmatch(span))
        return scripts + [Script((command,)) for command in inline]

    @property
    def anchors(self):
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    @property
    def links(self):
        """Those within the repository, as a path and an anchor."""
        targets = (target.partition("#") for target in re.findall(r"\]\(([^)]+)\)", self.prose) if "://" not in target)
        return [((self.path.parent / file).resolve() if file else self.path, anchor) for file, _, anchor in targets]


def workflow_steps(text):
    """Of a GitHub workflow, or of a list of steps to add to one. Other YAML has none."""
    content = yaml.safe_load(text) or []
    if isinstance(content, list):
        return content
    return [step for job in content.get("jobs", {}).values() for step in job["steps"]]


def _commands(text):
    lines = (re.sub(r"(^|\s)#.*", "", line) for line in text.replace("\\\n", " ").splitlines())
    return tuple(" ".join(part.split()) for line in lines for part in line.split("&&") if part.strip())


def missing_lines(shown, actual):
    """Of an excerpt, in which `...` stands for lines that are left out. Spacing and line breaks do not count."""
    rest, missing = " ".join(actual.split()), []
    for line in (" ".join(line.split()) for line in shown.splitlines() if line.strip(". ")):
        if line in rest:
            rest = rest.partition(line)[2]
        else:
            missing.append(line)
    return missing


_PATHS = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]
PAGES = {page.name: page for page in map(Page, _PATHS)}
CHANGELOG = Page(ROOT / "CHANGELOG.md")
"""Only its links are checked, since it names things that are gone."""
