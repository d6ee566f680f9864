import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

CHECKOUT = Path(__file__).resolve().parents[1]
FAST_FOLDERS = {"analysis", "documents", "grading", "markers", "model", "report", "store", "transcripts"}
SLOW_FILES = {"test_limits", "test_planning", "test_reuse", "test_simulated_rounds"}
LONGEST_FILES = {"test_reading_a_round", "test_real_presets", "test_real_agents", "test_journeys"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem not in LONGEST_FILES)  # or one would run alone at the end
    for item in items:
        is_fast = item.path.parent.name in FAST_FOLDERS and item.path.stem not in SLOW_FILES
        if not is_fast or "orbit" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture(scope="session")
def checkout():
    return CHECKOUT


@pytest.fixture(scope="session")
def shared():
    """Other people's test input, which is not ours to commit: `shared/` beside the checkout."""
    folder = CHECKOUT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the outside test data in ../shared")
    return folder


@pytest.fixture(scope="session")
def orbit(shared):
    """The Orbit study: `benchmarks/` and `expected/`. Read it in place; copy before changing it."""
    folder = shared / "orbit-study"
    if not folder.is_dir():
        pytest.skip("needs the Orbit study in ../shared/orbit-study")
    return folder


@pytest.fixture(autouse=True)
def _no_ambient_round(monkeypatch):
    for name in ("GRAPH_VERSION", "GRAPH_CLAUDE_MODEL", "GRAPH_CODEX_MODEL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True, scope="session")
def _no_ambient_login(tmp_path_factory):
    """The product looks up logins and can run an `apiKeyHelper`. No test may reach the developer's."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ANTHROPIC_", "CLAUDE_", "CODEX_", "OPENAI_", "GEMINI_", "OPENCODE_")):
                patch.delenv(name)
        for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("no-login")))
        yield
