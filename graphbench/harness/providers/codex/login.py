"""Where and how the user's own Codex logs in. Nothing else of its config.toml reaches a run."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from graphbench.harness.providers.agent import Login
from graphbench.harness.providers.config_files import merged, read_settings
from graphbench.model.settings import Provider
from graphbench.transcripts.events import mapping, text

_VARIABLES = (
    *("OPENAI_*", "AZURE_OPENAI_*"),
    *("CODEX_HOME", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "CODEX_CA_CERTIFICATE"),
)
_WHERE = ("model_provider", "openai_base_url", "chatgpt_base_url")
_HOW = ("forced_login_method", "forced_chatgpt_workspace_id")
_KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")


def users_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or Path.home() / ".codex")


def variables(provider: Provider) -> tuple[str, ...]:
    """With those that a model provider of the user's own names."""
    config = _config(provider, os.environ)
    others = [mapping(one) for one in mapping(config.get("model_providers")).values()]
    named = (
        name
        for one in others
        for name in (one.get("env_key"), *mapping(one.get("env_http_headers")).values())
    )
    cloud = ["AWS_*"] if "bedrock" in str(config.get("model_provider")) else []
    return (*_VARIABLES, *cloud, *(str(name) for name in named if name))


def find_login(provider: Provider, env: Mapping[str, str], named: Collection[str]) -> Login:
    key = next((name for name in _KEYS if env.get(name)), None)
    if provider.base_url:  # a provider of our own, to which Codex sends no subscription's token
        entry = {"name": "base_url", "base_url": provider.base_url, "wire_api": "responses", "env_key": key}
        settings = {"model_provider": "base_url", "model_providers": {"base_url": entry}}
        return Login(provider.base_url, key or "no key", settings=settings, is_custom=True)
    config = _config(provider, env)
    name = text(config.get("model_provider")) or "openai"
    entry = mapping(mapping(config.get("model_providers")).get(name))
    address = text(config.get("openai_base_url") if name == "openai" else entry.get("base_url"))
    if name != "openai" and not entry.get("requires_openai_auth"):
        return Login(address or name, _providers_login(entry, env), settings=config, is_custom=True)
    saved = read_settings(users_home(env) / "auth.json")
    is_subscriber = bool(saved.get("tokens"))
    kind = "a ChatGPT subscription" if is_subscriber else "the API key in auth.json" if saved else None
    added, warnings = {}, []
    if key == "CODEX_API_KEY" or (key and (not saved or key in named)):
        kind, added = key, {"CODEX_API_KEY": env[key]}  # the only one of the two that Codex reads
        if is_subscriber:
            warnings.append(f"{key} is set, so runs are billed to that key and not to your subscription")
    elif env.get("CODEX_ACCESS_TOKEN"):
        kind = "CODEX_ACCESS_TOKEN"
    # Codex does not read this variable, and would send a gateway's key to OpenAI.
    if (wanted := env.get("OPENAI_BASE_URL")) and (not address or "OPENAI_BASE_URL" in named):
        if name == "openai" and (added or not is_subscriber):
            address = config["openai_base_url"] = wanted
        else:
            warnings.append("OPENAI_BASE_URL is not used with this login; give the provider a `base_url`")
    usual = config.get("chatgpt_base_url", "https://chatgpt.com") if is_subscriber and not added else None
    where = address or usual or "https://api.openai.com/v1"
    return Login(where, kind, added, config, tuple(warnings), is_custom=bool(address))


def _config(provider: Provider, env: Mapping[str, str]) -> dict[str, Any]:
    """The user's keys, unless round.yaml says where to go, with the provider's `options` over them."""
    theirs = {} if provider.base_url else read_settings(users_home(env) / "config.toml")
    theirs = merged(theirs, mapping(mapping(theirs.get("profiles")).get(str(theirs.get("profile")))))
    keys = _HOW if provider.options.keys() & _WHERE else (*_WHERE, *_HOW)
    kept = {key: theirs[key] for key in keys if key in theirs}
    chosen = str((kept | provider.options).get("model_provider"))
    if entry := mapping(theirs.get("model_providers")).get(chosen):
        is_redefined = chosen in mapping(provider.options.get("model_providers"))
        kept["model_providers"] = {} if is_redefined else {chosen: entry}
    ours = {
        key: provider.options[key] for key in (*_WHERE, *_HOW, "model_providers") if key in provider.options
    }
    return merged(kept, ours)


def _providers_login(entry: Mapping[str, Any], env: Mapping[str, str]) -> str | None:
    if name := text(entry.get("env_key")):
        return name if env.get(name) else None
    own = ("experimental_bearer_token", "auth", "aws", "http_headers", "env_http_headers")
    return next((f"`{key}` in config.toml" for key in own if key in entry), "no key")
