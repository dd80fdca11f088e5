"""The settings that point each agent at the scripted model and keep it from looking any further."""

import json
from dataclasses import dataclass, field
from pathlib import Path

PORT = 8787  # every rig has a network of its own, so rigs never collide
URL = f"http://127.0.0.1:{PORT}"
KEY = "dummy-key-for-the-scripted-model"
SMALL_WINDOW, LARGE_WINDOW = 100_000, 1_000_000


@dataclass(frozen=True)
class Setup:
    env: dict[str, str]
    files: dict[str, str] = field(default_factory=dict)  # relative to HOME
    flags: tuple[str, ...] = ()


def claude(home: Path, project: Path, compacts: bool) -> Setup:
    env = {
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": KEY,
        "DISABLE_TELEMETRY": "1",
        "DISABLE_AUTOUPDATER": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    if compacts:
        env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = "120000"
    state = {
        "hasCompletedOnboarding": True,
        "theme": "dark",
        "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
        "projects": {str(project): {"hasTrustDialogAccepted": True}},
    }
    settings = {"permissions": {"defaultMode": "acceptEdits", "allow": ["Bash", "Read", "Edit", "Agent"]}}
    return Setup(env, {".claude.json": json.dumps(state), ".claude/settings.json": json.dumps(settings)})


def codex(home: Path, project: Path, compacts: bool) -> Setup:
    config = f"""\
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
{f"model_auto_compact_token_limit = {SMALL_WINDOW}" if compacts else ""}
[analytics]
enabled = false
[features]
daemon_updates = false
plugins = false
[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
[projects.{json.dumps(str(project))}]
trust_level = "trusted"
"""
    return Setup({"OPENAI_API_KEY": KEY}, {".codex/config.toml": config})


def gemini(home: Path, project: Path, compacts: bool) -> Setup:
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "model": {"compressionThreshold": 0.001} if compacts else {},
    }
    files = {
        ".gemini/settings.json": json.dumps(settings),
        ".gemini/trustedFolders.json": json.dumps({str(project): "TRUST_FOLDER"}),
    }
    return Setup({"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": URL}, files)


def dsh(home: Path, project: Path, compacts: bool) -> Setup:
    env = {
        "DEEPSEEK_API_KEY": KEY,
        "DEEPSEEK_BASE_URL": URL,
        "DSH_HOME": str(home / ".dsh"),
        "DSH_TELEMETRY_DISABLED": "1",
    }
    if not compacts:
        return Setup(env)
    models = [{"id": "deepseek-flash", "contextWindow": SMALL_WINDOW}]
    patch = [
        {"id": "llm-deepseek", "config": {"maxTokens": 4_000, "models": models}},
        {"id": "compaction-basic", "config": {"headroomTokens": 2_000, "retainTokens": 200}},
    ]
    return Setup(env, {"patch.yaml": json.dumps(patch)}, ("--patch", str(home / "patch.yaml")))


def opencode(home: Path, project: Path, compacts: bool) -> Setup:
    env = {
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "npm_config_offline": "true",
    }
    limit = {"context": SMALL_WINDOW if compacts else LARGE_WINDOW, "output": 8_192}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{URL}/v1", "apiKey": KEY},
        "models": {"scripted": {"limit": limit}},
    }
    config = {"model": "rig/scripted", "share": "disabled", "provider": {"rig": provider}}
    return Setup(env, {".config/opencode/opencode.json": json.dumps(config)})


def pi(home: Path, project: Path, compacts: bool) -> Setup:
    model = {"id": "scripted", "contextWindow": SMALL_WINDOW if compacts else LARGE_WINDOW}
    provider = {"baseUrl": f"{URL}/v1", "api": "openai-completions", "apiKey": KEY, "models": [model]}
    settings = {"defaultProvider": "rig", "defaultModel": "scripted", "compaction": {"keepRecentTokens": 200}}
    files = {
        ".pi/agent/models.json": json.dumps({"providers": {"rig": provider}}),
        ".pi/agent/settings.json": json.dumps(settings),
    }
    return Setup({"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}, files)


def aider(home: Path, project: Path, compacts: bool) -> Setup:
    env = {
        "DEEPSEEK_API_KEY": KEY,
        "DEEPSEEK_API_BASE": f"{URL}/v1",
        "AIDER_MODEL": "deepseek/deepseek-chat",
        "AIDER_ANALYTICS": "false",
        "AIDER_CHECK_UPDATE": "false",
        "AIDER_SHOW_RELEASE_NOTES": "false",
        "AIDER_MAX_CHAT_HISTORY_TOKENS": str(LARGE_WINDOW),
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    return Setup(env)
