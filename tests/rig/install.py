"""Installs the pinned agents, each where the rig looks for it. Needs micromamba for Node.js."""

import os
import subprocess
import sys
from pathlib import Path

FOLDER = Path(os.environ.get("RIG_AGENTS") or Path.home() / ".cache/flipwatch-agents").absolute()
CONDA = ("nodejs=24.16.0", "bubblewrap=0.11.1")  # DeepSeek Harness's shell tool needs bubblewrap
NPM = {
    "main": ("@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.4", "@google/gemini-cli@0.72.0"),
    "npm": ("opencode-ai@1.19.5", "@earendil-works/pi-coding-agent@1.11.0"),
}
PIP = {"dsh": "deepseek-harness-runtime-bin==0.2.1rc2", "aider": "aider-chat==0.86.2"}
PROGRAMS = os.pathsep.join(
    [
        f"{FOLDER}/env/bin",
        *(f"{FOLDER}/{name}/node_modules/.bin" for name in NPM),
        *(f"{FOLDER}/{name}/bin" for name in PIP),
    ]
)


def install() -> None:
    def run(*command: str | Path) -> None:
        path = os.pathsep.join([PROGRAMS, os.environ["PATH"]])
        subprocess.run(command, env={**os.environ, "PATH": path}, check=True)

    if not (FOLDER / "env").exists():
        run("micromamba", "create", "--yes", "--prefix", FOLDER / "env", "--channel", "conda-forge", *CONDA)
    for name, packages in NPM.items():
        run("npm", "install", "--prefix", FOLDER / name, *packages)
    for name, package in PIP.items():
        run(sys.executable, "-m", "venv", FOLDER / name)
        run(FOLDER / name / "bin/pip", "install", "--quiet", package)
    print(f"The agents are in {FOLDER}.")


if __name__ == "__main__":
    install()
