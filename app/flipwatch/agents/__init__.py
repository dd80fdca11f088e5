"""The agents that flipwatch knows. To add one, write its module and list it here."""

from flipwatch.agents.agent import Agent
from flipwatch.agents.aider import Aider
from flipwatch.agents.claude_code import ClaudeCode
from flipwatch.agents.codex import Codex
from flipwatch.agents.gemini_cli import GeminiCli
from flipwatch.agents.generic import Generic

AGENTS: tuple[Agent, ...] = (
    ClaudeCode(),
    Codex(),
    GeminiCli(),
    Aider(),
)
GENERIC = Generic()
