"""Build HTML and SVG in which every string is text unless it was built here."""

from collections.abc import Iterable
from html import escape

from flipwatch.model.text import plain


class Markup(str):
    """Already escaped."""


Child = str | Iterable["Child"]


def tag(name: str, *children: Child, **attributes: str | float) -> Markup:
    """`class_` becomes `class`, and `aria_label` becomes `aria-label`."""
    spelled = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_value(value)}"' for key, value in attributes.items()
    )
    return Markup(f"<{name}{spelled}>{_joined(children)}</{name}>")


def table(header: Iterable[str], rows: Iterable[Iterable[Child]]) -> Markup:
    body = (tag("tr", (tag("td", cell) for cell in row)) for row in rows)
    head = tag("tr", (tag("th", name) for name in header))
    return tag("div", tag("table", tag("thead", head), tag("tbody", body)), class_="scroll")


def _value(value: str | float) -> str:
    return escape(plain(value)) if isinstance(value, str) else f"{round(value, 1):g}"


def _joined(child: Child) -> str:
    if isinstance(child, str):
        return child if isinstance(child, Markup) else escape(plain(child), quote=False)
    return "".join(map(_joined, child))
