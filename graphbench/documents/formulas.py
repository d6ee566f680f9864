"""GitHub's mathematics as tokens, so that Markdown leaves the stars and backslashes in it alone."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.dollarmath import dollarmath_plugin

LONGEST_FORMULA = 5_000

# Stricter than the plugin's rule, since studies are full of prices and shell variables. A formula starts
# and ends at a word's edge, and never reaches into a code span or a marker.
_INSIDE = rf"(?:\\.|(?!<!--)[^$\\`]){{1,{LONGEST_FORMULA}}}+"
_FORMULA = re.compile(
    rf"\$`(?P<quoted>[^`]{{1,{LONGEST_FORMULA}}}+)`\$"
    rf"|\$\$(?P<display>{_INSIDE})\$\$"
    rf"|(?<![A-Za-z0-9$])\$(?![\s)\]])(?P<plain>{_INSIDE})(?<![\s(\[])\$(?![A-Za-z0-9{{])",
    re.DOTALL,
)


def formulas_plugin(parser: MarkdownIt) -> None:
    """Adds `math_block` tokens, and `math_inline` ones whose `markup` is `$` or `$$`."""
    dollarmath_plugin(parser, allow_labels=False, allow_blank_lines=False)
    parser.inline.ruler.at("math_inline", _inline_formula)


def _inline_formula(state: StateInline, silent: bool) -> bool:
    found = _FORMULA.match(state.src, state.pos, state.posMax)
    if found is None:
        return False
    if not silent:
        token = state.push("math_inline", "math", 0)
        token.content = found["quoted"] or found["display"] or found["plain"]
        token.markup = "$$" if found["display"] else "$"
    state.pos = found.end()
    return True
