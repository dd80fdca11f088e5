"""Paint a running app's screen as a terminal would: cell by cell, so that lines and blocks join up."""

import io
from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import escape

import resvg_py
from PIL import Image
from rich.cells import cell_len
from rich.style import Style
from textual.app import App

WIDTH, HEIGHT, MARGIN = 10, 20, 10
FONT = 'font-family="Fira Code, DejaVu Sans Mono, Noto Sans Mono CJK SC" font-size="16" text-anchor="middle"'
SHADES = {"░": 0.3, "▒": 0.55, "▓": 0.78, "█": 1.0}
LINES = {
    "─": "M0 10.5h10",
    "│": "M4.5 0v20",
    "┤": "M4.5 0v20M0 10.5h4",
    "╭": "M10 10.5q-5.5 0-5.5 5.5v4",
    "╮": "M0 10.5q4.5 0 4.5 5.5v4",
    "╰": "M10 10.5q-5.5 0-5.5-5.5v-5",
    "╯": "M0 10.5q4.5 0 4.5-5.5v-5",
}
BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))


def picture_of(app: App[Any]) -> Image.Image:
    width, height = app.size.width * WIDTH + 2 * MARGIN, app.size.height * HEIGHT + 2 * MARGIN
    screen = app.screen._compositor.render_update(full=True, screen_stack=app._background_screens)
    paper, ink = [], []
    for y, line in enumerate(
        app.console.render_lines(screen, app.console.options.update_width(app.size.width))
    ):
        x = 0
        for text, style, _ in (segment for segment in line if not segment.control):
            style = style or Style()
            colour, background = (
                c.get_truecolor().hex if c else "none" for c in (style.color, style.bgcolor)
            )
            if style.reverse:
                colour, background = background, colour
            paper.append(_box(x * WIDTH, y * HEIGHT, cell_len(text) * WIDTH, HEIGHT, f'fill="{background}"'))
            for character in text:
                if character != " ":
                    shapes = "".join(_glyph(character, colour, style))
                    ink.append(
                        f'<g transform="translate({x * WIDTH} {y * HEIGHT})" fill="{colour}">{shapes}</g>'
                    )
                x += cell_len(character)
    backdrop = _box(0, 0, width, height, f'fill="{app.current_theme.background}"')
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" {FONT}>{backdrop}'
        f'<g transform="translate({MARGIN} {MARGIN})">{"".join(paper + ink)}</g></svg>'
    )
    return Image.open(io.BytesIO(bytes(resvg_py.svg_to_bytes(svg_string=svg)))).convert("RGB")


def _glyph(character: str, colour: str, style: Style) -> Iterator[str]:
    code = ord(character)
    if character in SHADES:
        yield _box(0, 0, WIDTH, HEIGHT, f'opacity="{SHADES[character]}"')
    elif "▁" <= character <= "▇":
        yield _box(0, HEIGHT * (ord("█") - code) / 8, WIDTH, HEIGHT * (code - ord("▀")) / 8)
    elif "▉" <= character <= "▏":
        yield _box(0, 0, WIDTH * (ord("▐") - code) / 8, HEIGHT)
    elif character == "━":
        yield _box(0, 9, WIDTH, 3)
    elif character in LINES:
        yield f'<path d="{LINES[character]}" fill="none" stroke="{colour}"/>'
    elif "\u2800" <= character <= "\u28ff":
        for bit, (column, row) in enumerate(BRAILLE_DOTS):
            if code >> bit & 1:
                yield f'<circle cx="{2.5 + column * 5}" cy="{2.5 + row * 5}" r="1.5"/>'
    else:
        weight = "bold" if style.bold else "normal"
        middle = cell_len(character) * WIDTH / 2
        yield f'<text x="{middle}" y="15.5" font-weight="{weight}">{escape(character)}</text>'
    if style.underline:
        yield _box(0, HEIGHT - 2, WIDTH, 1)


def _box(x: float, y: float, width: float, height: float, paint: str = "") -> str:
    return f'<rect x="{x}" y="{y}" width="{width}" height="{height}" {paint}/>'
