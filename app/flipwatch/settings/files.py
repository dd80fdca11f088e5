"""Read the user's flipwatch.toml and the project's."""

import os
import tomllib
from pathlib import Path
from typing import Any, Literal

import msgspec
import platformdirs

from flipwatch.model.errors import UserError
from flipwatch.pricing.prices import ModelSettings
from flipwatch.settings.resolve import Mode, resolve
from flipwatch.settings.schema import OPTIONS, Settings, spelled
from flipwatch.system.folders import repository_top

FILE_NAME = "flipwatch.toml"
_MAX_CHARACTERS = 1 << 20


def settings_for(command: Literal["run", "watch", "review"], flags: Settings, folder: Path) -> Settings:
    own_file, project_file = settings_files(folder)
    project = _read(project_file) if project_file else Settings()
    if private := next((name for name in project.given if OPTIONS[name].group != "limit"), None):
        raise UserError(f"{project_file}: only your own {FILE_NAME} or a flag may set {spelled(private)}")
    return resolve(flags, _read(own_file), project, Mode(command, os.isatty(1)))


def settings_files(folder: Path) -> tuple[Path, Path | None]:
    """The user's, and the project's: in the folder, or above it within its repository."""
    top = repository_top(folder)
    paths = (each / FILE_NAME for each in (folder, *folder.parents) if each.is_relative_to(top))
    own = platformdirs.user_config_dir("flipwatch")
    return Path(own, FILE_NAME), next(filter(Path.is_file, paths), None)


def _read(path: Path) -> Settings:
    try:
        with path.open(encoding="utf-8-sig") as file:
            if len(text := file.read(_MAX_CHARACTERS + 1)) > _MAX_CHARACTERS:
                raise ValueError(f"it is over {_MAX_CHARACTERS >> 20} MiB")
        return Settings(**dict(_parse(key, value) for key, value in tomllib.loads(text).items()))
    except (FileNotFoundError, NotADirectoryError):
        return Settings()
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"{path}: {error}") from error


def _parse(key: str, value: object) -> tuple[str, Any]:
    name = key.replace("-", "_")
    try:
        if name == "models":
            return name, msgspec.convert(value, dict[str, ModelSettings])
        if name not in OPTIONS:
            raise ValueError("unknown key")
        if isinstance(value, list | dict):
            raise ValueError("expected a single value")
        return name, OPTIONS[name].parse(str(value))
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from error
