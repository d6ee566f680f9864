"""Building and serving a study that has no mkdocs.yml: we supply one, in a temporary folder."""

import contextlib
import html
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml
from mkdocs.commands.build import build
from mkdocs.commands.serve import serve
from mkdocs.config import load_config
from mkdocs.exceptions import MkDocsException

from graphbench.model.errors import GraphbenchError, WrongCallError
from graphbench.model.secrets import Redactor
from graphbench.site.output import staged_output
from graphbench.site.scratch import holding_all_temporary_files
from graphbench.store.layout import STUDY_FOLDER, benchmark_paths, find_study

THEME: dict[str, Any] = {
    "name": "material",
    "font": False,
    "icon": {"logo": "material/chart-scatter-plot"},
    "features": [
        "content.action.edit",
        "content.code.copy",
        "navigation.prune",
        "navigation.sections",
        "search.highlight",
    ],
    "palette": [
        {
            "media": f"(prefers-color-scheme: {mode})",
            "scheme": scheme,
            "primary": "graphbench",
            "toggle": {"icon": f"material/weather-{icon}", "name": f"Switch to {other} mode"},
        }
        for mode, scheme, icon, other in (
            ("light", "default", "night", "dark"),
            ("dark", "slate", "sunny", "light"),
        )
    ],
}


@dataclass(frozen=True, slots=True, kw_only=True)
class StandaloneSite:
    study: Path
    title: str = "Benchmarks"
    site_url: str | None = None
    repo_url: str | None = None
    branch: str = "main"
    redact: tuple[str, ...] = ()
    transcripts: bool = True
    run_pages: str = "plain"

    @classmethod
    def of(cls, study: Path | None, **settings: Any) -> Self:
        """For the study at, in or around a path."""
        site = cls(study=find_study(study), **settings)
        Redactor(site.redact)  # A bad pattern is refused before any work.
        if not benchmark_paths(site.study) and site.study.name != STUDY_FOLDER:
            raise WrongCallError(
                "this folder holds no study",
                path=site.study,
                remedy="Give a folder that holds NAME/v1, or start a study with `graphbench init`.",
            )
        return site

    def build(self, out: Path, *, strict: bool = False) -> None:
        """Replaces the site in `out`, or leaves it as it was."""
        failure = "No site was written" + (", and the last one is still in place" if out.exists() else "")
        with staged_output(out, study=self.study) as folder, self._config_file(failure) as config_file:
            config = load_config(config_file, site_dir=str(folder), strict=strict)
            config.plugins.on_startup(command="build", dirty=False)
            try:
                build(config)
            finally:
                config.plugins.on_shutdown()
            _drop_build_date(folder)
            _add_index_script(folder)

    def serve(self, address: str) -> None:
        """Blocks until interrupted."""
        with self._config_file("The site is not being served") as config_file:
            try:
                serve(config_file, dev_addr=address)
            except OSError as error:
                raise GraphbenchError(
                    f"Cannot serve on {address}: {error.strerror or error}",
                    remedy="Choose another address with --dev-addr.",
                ) from error

    @contextlib.contextmanager
    def _config_file(self, failure: str) -> Iterator[str]:
        # Material's notice about MkDocs 2 concerns a mkdocs.yml, which these users do not have.
        os.environ.setdefault("NO_MKDOCS_2_WARNING", "1")
        # There is no linear algebra to do, and NumPy's and SciPy's threads spin for a while as they start.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        with holding_all_temporary_files() as folder:
            Path(folder, "docs").mkdir()
            path = Path(folder, "mkdocs.yml")
            path.write_text(yaml.safe_dump(self._settings()), encoding="utf-8")
            try:
                yield str(path)
            except MkDocsException as error:
                raise GraphbenchError(error.message.rstrip("!"), remedy=f"{failure}.") from error

    def _settings(self) -> dict[str, Any]:
        options = {
            "study": str(self.study.absolute()),
            "redact": list(self.redact),
            "transcripts": self.transcripts,
            "run_pages": self.run_pages,
        }
        settings = {
            "site_name": html.escape(self.title),
            "site_url": self.site_url,
            "theme": THEME,
            "markdown_extensions": [{"toc": {"permalink": True, "toc_depth": 3}}],
            "plugins": ["search", {"graphbench": options}],
        }
        if self.repo_url:
            settings |= {"repo_url": self.repo_url, "edit_uri": f"edit/{self.branch}/"}
        return settings


def _add_index_script(site: Path) -> None:
    """From disk a page cannot fetch the search index, so Material loads it as a script."""
    index = site / "search/search_index.json"
    index.with_suffix(".js").write_bytes(b"var __index = " + index.read_bytes())


def _drop_build_date(site: Path) -> None:
    """MkDocs stamps the sitemap with today's date, the one thing that would make equal inputs differ."""
    (site / "sitemap.xml.gz").unlink(missing_ok=True)
    sitemap = site / "sitemap.xml"
    sitemap.write_bytes(re.sub(rb"\s*<lastmod>[^<]*</lastmod>", b"", sitemap.read_bytes()))
