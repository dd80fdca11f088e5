"""Turn the declared settings into click's options, and what was typed into `Settings`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from flipwatch.settings.schema import OPTIONS, Option, Settings, spelled

Handler = Callable[..., Any]


def with_flags(*chosen: str, **other_help: str) -> Callable[[Handler], Handler]:
    """Adds these options, or groups of options. The command gets them all as `flags`."""
    names = [name for name, option in OPTIONS.items() if name in chosen or option.group in chosen]

    def decorate(command: Handler) -> Handler:
        @wraps(command)
        def with_settings(**arguments: Any) -> Any:
            return command(flags=Settings(**{name: arguments.pop(name) for name in names}), **arguments)

        handler: Handler = with_settings
        for name in reversed(names):
            option = OPTIONS[name]
            kind: dict[str, Any] = {"type": _Parsed(option)} if option.placeholder else {"is_flag": True}
            help = other_help.get(name, option.help)
            handler = click.option(f"--{spelled(name)}", default=None, help=help, **kind)(handler)
        return handler

    return decorate


class _Parsed(click.ParamType[object]):
    def __init__(self, option: Option) -> None:
        self.name, self._parse = option.placeholder, option.parse

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> object:
        try:
            return self._parse(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        words = [word for word in self.name.split("|") if word.islower()]
        kind = click.Path() if self.name == "FILE" else click.Choice(words)
        return kind.shell_complete(ctx, param, incomplete)
