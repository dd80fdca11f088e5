"""The pinned peers, as native binaries: ccusage's Node.js launcher would add to its time."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from .bench import Home

FOLDER = Path(os.environ.get("BENCHMARK_PEERS") or Path.home() / ".cache/flipwatch-peers").absolute()
PACKAGES = {
    "ccusage": ("@ccusage/ccusage-linux-x64", "20.0.24"),
    "tokscale": ("@tokscale/cli-linux-x64-gnu", "4.17.0"),
}


def program(name: str) -> str:
    """Installs it on first use."""
    package, version = PACKAGES[name]
    prefix = FOLDER / f"{name}-{version}"
    path = prefix / "node_modules" / package / "bin" / name
    if not path.exists():
        install = ["npm", "install", "--ignore-scripts", "--prefix", prefix, f"{package}@{version}"]
        subprocess.run(install, check=True, stdout=sys.stderr)
        path.chmod(0o755)
    return str(path)


def totals_commands(agent: str) -> dict[str, list[str]]:
    return {
        "tokscale": [program("tokscale"), "--json", "--no-spinner", "-c", agent],
        "ccusage": [program("ccusage"), agent, "session", "--json", "--offline"],
    }


def total_tokens(name: str, report: dict) -> int:
    if name == "ccusage":
        return report["totals"]["totalTokens"]
    classes = ("totalInput", "totalOutput", "totalCacheRead", "totalCacheWrite")
    return sum(report[key] for key in classes) + sum(entry["reasoning"] for entry in report["entries"])


def forget_caches(home: Home) -> None:
    shutil.rmtree(home.folder / ".config/tokscale/cache", ignore_errors=True)
