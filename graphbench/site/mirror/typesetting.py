"""Code, formulas, diagrams and emoji as HTML. All are made at build time, so a page fetches nothing."""

import base64
import functools
import re
from html import escape

from math_core import LatexError, LatexToMathML
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from graphbench.documents.formulas import LONGEST_FORMULA

# Some lexers are quadratic on input that is not their language, and so is a diagram's layout.
_LONGEST_HIGHLIGHTED = 20_000
_LONGEST_DIAGRAM = 20_000
_MOST_DIAGRAM_LINES = 500
_EMOJI_CODE = re.compile(r":[a-z0-9_+-]++:")
# Not the middle of `1:100:2` or `std::thread::spawn`.
_EMOJI_CODES = re.compile(rf"(?<![A-Za-z0-9:])(?:{_EMOJI_CODE.pattern})++(?![A-Za-z0-9:])")
_SVG_WIDTH = re.compile(r'viewBox="\S+ \S+ (\d+)')


@functools.lru_cache(maxsize=512)
def code_block(code: str, language: str) -> str:
    """A fenced block, as GitHub shows its language."""
    if language.lower() == "mermaid":
        return _diagram(code)
    if language.lower() == "math":
        return formula(code, display=True)
    return _highlighted(code, language)


def formula(latex: str, *, display: bool) -> str:
    """MathML, which browsers draw themselves. What cannot be converted keeps its source, with the reason."""
    latex = latex.strip()
    try:
        if len(latex) > LONGEST_FORMULA:
            raise LatexError(f"it is longer than {LONGEST_FORMULA:,} characters")
        # LaTeX breaks lines only inside an environment, and GitHub does so anywhere.
        has_lines = display and "\\\\" in latex and "\\begin" not in latex
        source = f"\\begin{{gathered}}{latex}\n\\end{{gathered}}" if has_lines else latex
        html = _converter().convert_with_local_state(source, displaystyle=display)
        html = html.replace("<annotation ", '<annotation data-search-exclude="true" ')
    except LatexError as error:
        reason = escape(f"This formula is shown as its source: {error}")
        html = f'<code title="{reason}">{escape(latex)}</code>'
    return f'<span class="gb-formula" tabindex="0">{html}</span>' if display else html


def with_emoji(text: str) -> str:
    """`:tada:` becomes its character. A code that GitHub lacks, or draws as its own image, stays."""
    return _EMOJI_CODES.sub(lambda codes: _EMOJI_CODE.sub(_emoji, codes[0]), text)


def svg_address(svg: bytes) -> str:
    """For an `<img>`, in which an SVG can run no script and call no other host."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


@functools.cache
def _converter() -> LatexToMathML:
    return LatexToMathML(annotation=True, fancy_error=False, allow_unreliable_rendering=True)


def _emoji(code: re.Match[str]) -> str:
    # Large, and most studies need none of it.
    from pymdownx.gemoji_db import aliases, emoji  # type: ignore[import-untyped]

    entry = emoji.get(aliases.get(code[0], code[0]), {})
    points = entry.get("unicode_alt") or entry.get("unicode")
    return "".join(chr(int(point, 16)) for point in points.split("-")) if points else code[0]


def _highlighted(code: str, language: str) -> str:
    body = escape(code, quote=False)
    if language and len(code) <= _LONGEST_HIGHLIGHTED:
        try:
            lexer = get_lexer_by_name(language, stripnl=False)
        except ClassNotFound:
            pass  # GitHub, too, shows a language that it does not know as plain text.
        else:
            body = highlight(code, lexer, HtmlFormatter(nowrap=True))
    return f'<div class="highlight"><pre><code>{body}</code></pre></div>\n'


def _diagram(source: str) -> str:
    text = _highlighted(source, "")
    try:
        if len(source) > _LONGEST_DIAGRAM or source.count("\n") > _MOST_DIAGRAM_LINES:
            raise ValueError(f"it has over {_LONGEST_DIAGRAM:,} characters or {_MOST_DIAGRAM_LINES} lines")
        if re.search(r"""theme["']?\s*:""", source):
            images = _drawing(source, "gb-own-theme")
        else:
            images = "".join(
                _drawing(f'{source}\n%%{{init: {{"theme": "{theme}"}}}}%%\n', f"gb-only-{mode}")
                for mode, theme in (("light", "default"), ("dark", "dark"))
            )
    except ValueError as error:
        return f"<p><em>This diagram could not be drawn: {escape(str(error))}</em></p>\n{text}"
    # The source serves a screen reader, and the search.
    return (
        f'<div class="gb-diagram">{images}<details><summary>Diagram as text</summary>{text}</details></div>\n'
    )


def _drawing(source: str, css_class: str) -> str:
    import mmdr  # Large, and most studies need none of it.

    if re.search(r"^\s*gantt\s*$", source, re.MULTILINE):
        source += "\ntodayMarker off\n"  # It would mark the day of the build.
    svg = mmdr.render(source).svg()
    width = f' width="{found[1]}"' if (found := _SVG_WIDTH.search(svg)) else ""
    return f'<img class="{css_class}" alt="Diagram"{width} src="{svg_address(svg.encode())}">'
