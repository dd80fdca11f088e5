"""The agents that flipwatch knows. To add one, write its module and list it here.

In an agent's package, `__init__.py` finds its sessions and rewrites its commands, `rows.py` names the fields
that we read, and the decoders turn its log and its stdout into events.
"""

from flipwatch.agents.agent import Agent
from flipwatch.agents.aider import Aider
from flipwatch.agents.claude_code import ClaudeCode
from flipwatch.agents.codex import Codex
from flipwatch.agents.dsh import DeepSeekHarness
from flipwatch.agents.gemini_cli import GeminiCli
from flipwatch.agents.generic import Generic
from flipwatch.agents.opencode import OpenCode
from flipwatch.agents.pi import Pi

AGENTS: tuple[Agent, ...] = (
    ClaudeCode(),
    Codex(),
    GeminiCli(),
    DeepSeekHarness(),
    OpenCode(),
    Pi(),
    Aider(),
)
GENERIC = Generic()
