"""Renders the Jinja templates of C, linker and build files."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2
import jinja2.ext

from arenac.emit import c_text
from arenac.support import resources

Fields = dict[str, Any]
"""Values for a template, by name."""


def render(template: str, context: Mapping[str, Any]) -> str:
    return _environment().get_template(f"{template}.j2").render(context)


class _LineStatements(jinja2.ext.Extension):
    """Lines that start with %% are statements. Jinja's own line statements would swallow the blank lines after them."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return re.sub(r"^%%(.*)$", r"{%\1 %}", source, flags=re.MULTILINE)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.TEMPLATES),
        undefined=jinja2.StrictUndefined,
        extensions=[_LineStatements],
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "comment": c_text.comment,
        "hex": lambda value: f"0x{value:08X}",
        "initializer": lambda value: c_text.initializer(value).replace("\n", "\n    "),
        "section": lambda name: f' ARENAC_SECTION("{name}")' if name else "",
        "values": c_text.values,
        "wrap": c_text.wrap,
    }
    return environment
