"""Where and how the user's own Claude Code logs in. Nothing else of its settings reaches a run."""

import os
import re
import subprocess
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from graphbench.harness.processes.environment import NETWORK_VARIABLES, matches
from graphbench.harness.providers.agent import NO_KEY, Login
from graphbench.harness.providers.config_files import read_settings
from graphbench.model.errors import GraphbenchError
from graphbench.model.settings import Provider
from graphbench.transcripts.events import mapping, text

CREDENTIALS = ".credentials.json"
_ADDRESS, _HELPERS_KEY = "ANTHROPIC_BASE_URL", "CLAUDE_HELPER_API_KEY"
_VARIABLES = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_*BASE_URL", "ANTHROPIC_CUSTOM_HEADERS"),
    *("ANTHROPIC_PROFILE", "ANTHROPIC_CONFIG_DIR", "ANTHROPIC_IDENTITY_*", "ANTHROPIC_FEDERATION_*"),
    *("ANTHROPIC_ORGANIZATION_ID", "ANTHROPIC_WORKSPACE_ID", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_*TOKEN"),
    *("CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY*", "CLAUDE_CODE_CERT_STORE"),
    *("CLAUDE_CODE_SKIP_*_AUTH", "CLAUDE_CODE_USE_GATEWAY"),
    # The user's choice to send nothing home.
    *("DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"),
)
# The credentials of a cloud pass only when its switch is on: its name, its folder and its variables.
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ("Amazon Bedrock", ".aws", "AWS_*", "ANTHROPIC_BEDROCK_*"),
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": ("Claude on AWS", ".aws", "AWS_*", "ANTHROPIC_AWS_*"),
    "CLAUDE_CODE_USE_VERTEX": (
        *("Vertex AI", ".config/gcloud", "GOOGLE_*", "GCLOUD_*", "CLOUDSDK_*", "CLOUD_ML_REGION"),
        *("VERTEX_REGION_*", "ANTHROPIC_VERTEX_*", "ANTHROPIC_GOOGLE_*"),
    ),
    "CLAUDE_CODE_USE_FOUNDRY": ("Foundry", ".azure", "AZURE_*", "IDENTITY_*", "MSI_*", "ANTHROPIC_FOUNDRY_*"),
}
_SETTINGS = (
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "forceLoginMethod",
    "forceLoginOrgUUID",
)
_HELPER_SECONDS = 60


def variables(provider: Provider) -> tuple[str, ...]:
    clouds = (pattern for switch in _switches(provider) for pattern in (switch, *_CLOUDS[switch][2:]))
    return (*_VARIABLES, *clouds)


def cloud_folders(provider: Provider) -> list[str]:
    return list(dict.fromkeys(_CLOUDS[switch][1] for switch in _switches(provider)))


def find_login(provider: Provider, env: Mapping[str, str], named: Collection[str]) -> Login:
    """As in the program itself, settings.json comes before the shell's variables. round.yaml comes first."""
    settings = read_settings(path := _folder(env) / "settings.json")
    wanted = (*variables(provider), *NETWORK_VARIABLES)
    added = {
        name: str(value) for name, value in mapping(settings.get("env")).items() if matches(name, wanted)
    }
    own = _root(provider.base_url or (env[_ADDRESS] if _ADDRESS in named else ""))
    if own and _root(added.get(_ADDRESS, own)) != own:  # that login is for another address
        settings, added = {}, {name: added[name] for name in added if name in NETWORK_VARIABLES}
    added = {name: value for name, value in added.items() if name not in named}
    if provider.base_url:
        added[_ADDRESS] = own
    env, carried = {**env, **added}, {key: settings[key] for key in _SETTINGS if key in settings}
    for switch, (cloud, *_) in _CLOUDS.items():
        if env.get(switch, "").lower() not in ("", "0", "false"):
            address = env.get(f"ANTHROPIC_{switch.removeprefix('CLAUDE_CODE_USE_')}_BASE_URL")
            return Login(address or cloud, f"the credentials of {cloud}", added, carried)
    kind = next((name for name in ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY") if env.get(name)), None)
    if not kind and (helper := text(settings.get("apiKeyHelper"))):
        # It needs the user's home and variables, which the agent does not get.
        kind, added[_HELPERS_KEY] = "apiKeyHelper", _ask(helper, settings, path)
        carried["apiKeyHelper"] = f'printf %s "${_HELPERS_KEY}"'
    elif not kind and provider.base_url:  # or the subscription's token would go there
        kind, added["ANTHROPIC_API_KEY"] = "no key", NO_KEY
    billed = "ANTHROPIC_API_KEY is set, so runs are billed to that key and not to a subscription"
    warnings = (billed,) if kind == "ANTHROPIC_API_KEY" and not env.get(_ADDRESS) else ()
    address = env.get(_ADDRESS) or "https://api.anthropic.com"
    return Login(address, kind or _saved_login(env), added, carried, warnings)


def _folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def _root(address: str) -> str:
    """The program adds /v1 itself."""
    return re.sub(r"(/v1)?/*$", "", address)


def _switches(provider: Provider) -> list[str]:
    if provider.base_url:
        return []
    saved = mapping(read_settings(_folder(os.environ) / "settings.json").get("env"))
    return [switch for switch in _CLOUDS if any(switch in env for env in (os.environ, provider.env, saved))]


def _saved_login(env: Mapping[str, str]) -> str | None:
    if env.get("CLAUDE_CODE_OAUTH_TOKEN"):
        return "a subscription (CLAUDE_CODE_OAUTH_TOKEN)"
    if (_folder(env) / CREDENTIALS).exists():
        return "a subscription"
    if "primaryApiKey" in read_settings(Path(env.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")):
        return "the API key that `claude` saved"
    if (Path.home() / ".config/anthropic").exists() or any(
        name.startswith("ANTHROPIC_FEDERATION") for name in env
    ):
        return "an Anthropic profile"
    return "the keychain, if it has one" if sys.platform == "darwin" else None


def _ask(helper: str, settings: Mapping[str, Any], path: Path) -> str:
    env = os.environ | {name: str(value) for name, value in mapping(settings.get("env")).items()}
    try:
        done = subprocess.run(
            helper,
            shell=True,
            cwd=Path.home(),
            env=env,
            input=b"",
            capture_output=True,
            timeout=_HELPER_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        how = f"gave no key in {_HELPER_SECONDS} s"
    else:
        if (key := os.fsdecode(done.stdout).strip()) and not done.returncode:
            return key
        how = f"exited {done.returncode}" if done.returncode else "printed no key"
    raise GraphbenchError(f"its apiKeyHelper {how}", path=path, remedy="Run it by hand to see why.")
