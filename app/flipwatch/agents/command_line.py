"""Take an agent's command line apart, so that its prompt and session can be changed and the rest kept."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Syntax:
    """The options that take values, as words separated by spaces. Any other option is a switch."""

    one_value: str = ""
    optional_value: str = ""
    many_values: str = ""
    prompt_options: str = ""
    """Options whose value is the prompt. Without one of them, the last operand is."""
    operand_is_prompt: bool = True
    subcommands: str = ""
    joinable: str = ""
    """The letters of the switches that can be joined to the next option, as `c` is in `-cp`."""

    def split_joined(self, word: str) -> list[str]:
        is_joined = len(word) > 2 and word[0] == "-" and word[1] in self.joinable and word[1:].isalpha()
        return [word[:2], f"-{word[2:]}"] if is_joined else [word]


@dataclass(frozen=True)
class Part:
    """An option with its values, or else an operand or a subcommand."""

    words: tuple[str, ...]
    option: str = ""

    @property
    def value(self) -> str:
        if self.option and self.words[0] != self.option:
            return self.words[0].partition("=")[2]
        return self.words[-1] if len(self.words) > 1 or not self.option else ""


@dataclass(frozen=True)
class CommandLine:
    program: tuple[str, ...]
    """The program, with any launcher before it."""
    parts: tuple[Part, ...]
    syntax: Syntax

    @classmethod
    def parse(cls, program: Sequence[str], arguments: Sequence[str], syntax: Syntax) -> CommandLine:
        one = f"{syntax.one_value} {syntax.prompt_options}".split()
        optional, many = syntax.optional_value.split(), syntax.many_values.split()
        parts, rest, options_ended = [], list(arguments), False
        while rest:
            if not options_ended:
                rest[:1] = syntax.split_joined(rest[0])
            words = [word := rest.pop(0)]
            if options_ended or not _is_option(word):
                parts.append(Part((word,)))
                continue
            options_ended = word == "--"
            if rest and (word in one or (word in optional and not _is_option(rest[0]))):
                words.append(rest.pop(0))
            while word in many and rest and not _is_option(rest[0]):
                words.append(rest.pop(0))
            parts.append(Part(tuple(words), word.partition("=")[0]))
        return cls(tuple(program), tuple(parts), syntax)

    @property
    def argv(self) -> list[str]:
        return [*self.program, *(word for part in self.parts for word in part.words)]

    @property
    def operands(self) -> list[str]:
        return [part.value for part in self.parts if not part.option]

    @property
    def first_operand(self) -> str:
        """The subcommand, if there is one."""
        return next(iter(self.operands), "")

    @property
    def operand_places(self) -> list[int]:
        """The operands' indexes in `parts`."""
        return [place for place, part in enumerate(self.parts) if not part.option]

    @property
    def prompt(self) -> str | None:
        """None if the prompt comes from stdin, or if there is none."""
        index = self._prompt_index()
        return None if index is None or self.parts[index].value == "-" else self.parts[index].value

    def has(self, *options: str) -> bool:
        return any(part.option in options for part in self.parts)

    def value_of(self, *options: str) -> str | None:
        return next((part.value for part in reversed(self.parts) if part.option in options), None)

    def without(self, *options: str) -> CommandLine:
        return replace(self, parts=tuple(part for part in self.parts if part.option not in options))

    def without_operands(self) -> CommandLine:
        return replace(self, parts=tuple(part for part in self.parts if part.option))

    def with_operands_joined(self, places: Sequence[int], separator: str = " ") -> CommandLine:
        """Make one operand of those at `places`, so that the prompt is read and replaced as a whole."""
        if not places:
            return self
        parts = dict(enumerate(self.parts))
        words = [parts.pop(place).value for place in places]
        parts[places[-1]] = Part((separator.join(words),))
        return replace(self, parts=tuple(parts[place] for place in sorted(parts)))

    def with_option(self, *words: str) -> CommandLine:
        end = next((i for i, part in enumerate(self.parts) if part.option == "--"), len(self.parts))
        return self._splice(end, end, Part(words, words[0]))

    def with_parts_before(self, options: tuple[str, ...], *parts: Part) -> CommandLine:
        """Before the first such option, or else before everything."""
        place = next((i for i, part in enumerate(self.parts) if part.option in options), 0)
        return replace(self, parts=(*self.parts[:place], *parts, *self.parts[place:]))

    def with_first(self, part: Part) -> CommandLine:
        return self._splice(0, 0, part)

    def with_prompt(self, prompt: str) -> CommandLine:
        """Put the prompt where the old one stood, or else where no option can swallow it."""
        if (index := self._prompt_index()) is not None:
            option = self.parts[index].option
            return self._splice(index, index + 1, Part((option, prompt) if option else (prompt,), option))
        if self.syntax.prompt_options:
            return self.with_option(self.syntax.prompt_options.split()[0], prompt)
        greedy = f"{self.syntax.optional_value} {self.syntax.many_values}".split()
        end = len(self.parts)
        while end and self.parts[end - 1].option in greedy:
            end -= 1
        return self._splice(end, end, Part((prompt,)))

    def _splice(self, start: int, end: int, part: Part) -> CommandLine:
        return replace(self, parts=(*self.parts[:start], part, *self.parts[end:]))

    def _prompt_index(self) -> int | None:
        for index, part in enumerate(self.parts):
            if part.option and part.option in self.syntax.prompt_options.split():
                return index
        operands = self.operand_places
        while operands and self.parts[operands[0]].value in self.syntax.subcommands.split():
            operands.pop(0)
        return operands[-1] if operands and self.syntax.operand_is_prompt else None


def _is_option(word: str) -> bool:
    name = word.partition("=")[0]
    return word.startswith("-") and word != "-" and len(name.split()) == 1
