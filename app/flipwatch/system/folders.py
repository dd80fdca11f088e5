"""Find the top of a repository without asking git."""

from pathlib import Path


def repository_top(folder: Path) -> Path:
    """The folder itself, if no repository holds it."""
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
