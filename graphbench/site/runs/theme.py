"""What the pages take from the MkDocs site around them, so as to look like a part of it."""

import html
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlsplit

from markupsafe import Markup
from mkdocs.config.defaults import MkDocsConfig

_BOTH_SCHEMES = (
    {"media": "(prefers-color-scheme: light)", "scheme": "default"},
    {"media": "(prefers-color-scheme: dark)", "scheme": "slate"},
)
_PALETTE_DEFAULTS = {"media": "", "scheme": "default", "primary": "indigo", "accent": "indigo"}


@dataclass(frozen=True, kw_only=True)
class SiteTheme:
    site_name: str
    stylesheets: tuple[Markup, ...]
    """The addresses of the theme's colours and the site's own CSS."""
    palettes: tuple[Mapping[str, str], ...]
    """Material's, in its order: it stores the reader's choice as an index."""
    scope: str | None
    """The URL under which Material stores that choice, where it is not the site's root."""
    searchable: bool

    @classmethod
    def of(cls, config: MkDocsConfig) -> Self:
        colours = (
            file.relative_to(folder).as_posix()
            for folder in config.theme.dirs
            for file in sorted(Path(folder).glob("assets/stylesheets/palette.*.min.css"))
        )
        local = (str(sheet).lstrip("/") for sheet in config.extra_css if not urlsplit(str(sheet)).netloc)
        is_material = config.theme.name == "material" or "palette" in config.theme
        return cls(
            site_name=html.unescape(config.site_name),
            stylesheets=tuple(Markup(quote(sheet, safe="/%?=")) for sheet in (*colours, *local)),
            palettes=_palettes(config.theme.get("palette") if is_material else _BOTH_SCHEMES),
            scope=config.extra.get("scope"),
            searchable=is_material and any(name.endswith("search") for name in config.plugins),
        )

    @property
    def palettes_json(self) -> Markup:
        return Markup.escape(json.dumps(self.palettes, separators=(",", ":")))


def _palettes(setting: Any) -> tuple[Mapping[str, str], ...]:
    entries = setting if isinstance(setting, list | tuple) else [setting]
    palettes = tuple(
        {
            key: str(entry.get(key) or default).replace(" ", " " if key == "media" else "-")
            for key, default in _PALETTE_DEFAULTS.items()
        }
        for entry in entries
        if isinstance(entry, Mapping)
    )
    return palettes or (_PALETTE_DEFAULTS,)
