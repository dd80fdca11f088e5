"""Made-up projects whose edits can be written down in each of the ways that agents use."""

import difflib
import random
import re

from flipwatch.analysis.edits.files import Files, Moment
from flipwatch.diffs.edits import changes_between, changes_in_patch, edit_of
from flipwatch.model.events import Change

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
LANGUAGES = {
    "py": {
        "head": "def {}({}, {}):",
        "tail": ["    return result", "", ""],
        "statements": ["{} = {}({})", "{}.{}({}, '{}')", "{}[{}] += {}", "assert {} in {}", "del {}[{}]"],
        "constant": "{} = {}",
        "comment": "# {}",
        "debug": "print('here', {})",
        "common": "return None",
    },
    "go": {
        "head": "func {}({} int, {} string) error {{",
        "tail": ["\treturn nil", "}", ""],
        "statements": ["{} := {}({})", '{}.{}({}, "{}")', "{}[{}]++", "defer {}.{}()", "{} <- {}"],
        "constant": "const {} = {}",
        "comment": "// {}",
        "debug": 'fmt.Println("here", {})',
        "common": "mu.Unlock()",
    },
    "ts": {
        "head": "export function {}({}: number, {}: string) {{",
        "tail": ["  return result;", "}", ""],
        "statements": ["const {} = {}({});", "await {}.{}({}, '{}');", "{}.{} ??= {};", "{}.push({});"],
        "constant": "const {} = {};",
        "comment": "// {}",
        "debug": "console.log('here', {});",
        "common": "return null;",
    },
}


def text_of(lines):
    return "".join(line + "\n" for line in lines)


def unified(before, after, context=3):
    return changes_in_patch("\n".join(difflib.unified_diff(before, after, n=context, lineterm="")))


def from_tree(before, after):
    return changes_between(text_of(before), text_of(after))


def without_line_numbers(before, after):
    return [Change(change.old, change.new) for change in unified(before, after, context=2)]


def bare(before, after):
    """Only the changed lines. An insertion needs the line before it, to say where it goes."""
    changes = []
    for group in difflib.SequenceMatcher(None, before, after, False).get_grouped_opcodes(1):
        steps = [step for step in group if step[0] != "equal"]
        start, end, new_start, new_end = steps[0][1], steps[-1][2], steps[0][3], steps[-1][4]
        anchor = []
        while start == end and len(anchor) < start and not re.search(r"[a-z]{3}", "".join(anchor[:1])):
            anchor = before[start - len(anchor) - 1 : start]
        old, new = anchor + before[start:end], anchor + after[new_start:new_end]
        changes.append(Change("\n".join(old), "\n".join(new)))
    return changes


def partial_lines(before, after):
    """Bare, and without the indentation and keyword that both sides open with."""
    changes = []
    for change in bare(before, after):
        opening = re.match(r"\s*(const |await )?", change.old)[0]
        cut = len(opening) if change.new.startswith(opening) else 0
        changes.append(Change(change.old[cut:], change.new[cut:]))
    return changes


SHAPES = [from_tree, unified, without_line_numbers, bare, partial_lines]


class Project:
    """Each file is a list of slots, and each slot a list of lines. `edit` changes some of the slots."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        suffix = self.random.choice(sorted(LANGUAGES))
        self.language = LANGUAGES[suffix]
        self.path, self.other_path = f"src/main.{suffix}", f"src/other.{suffix}"
        self.functions = self.random.randint(8, 14)
        self.slots = {path: self._module() for path in (self.path, self.other_path)}
        self.instruction = 1
        self.history = []
        self.deadline = None

    def word(self):
        return "".join(self.random.choices(SYLLABLES, k=self.random.randint(3, 4)))

    def line(self, kind, *values):
        return "    " + self.language[kind].format(*values)

    def _filled(self, template):
        return template.format(*(self.word() for _ in range(template.count("{}"))))

    def code(self, fewest, most=None):
        templates = self.random.choices(
            self.language["statements"], k=self.random.randint(fewest, most or fewest)
        )
        return ["    " + self._filled(template) for template in templates]

    def _module(self):
        slots = {}
        for function in range(self.functions):
            slots["head", function] = [self._filled(self.language["head"]), *self.code(0, 3)]
            slots[function] = self.code(2, 7)
            slots["growth", function] = []
            slots["tail", function] = self.code(0, 3) + self.language["tail"]
        return slots | {"end": []}

    def __getitem__(self, slot):
        return self.slots[self.path][slot]

    def lines(self, path):
        return [line for slot in self.slots[path].values() for line in slot]

    def prepare(self, slots, path=None):
        self.slots[path or self.path].update(slots)

    def edit(self, slots, path=None, author="agent"):
        path = path or self.path
        before = self.lines(path)
        self.prepare(slots, path)
        self.history.append((path, before, self.lines(path), author, self.instruction))

    def forward(self):
        """Slots that carry the work forward, away from the first function."""
        slot = self.random.randrange(1, self.functions)
        lines = list(self[slot])
        start = self.random.randrange(len(lines))
        lines[start : start + self.random.randint(0, 2)] = self.code(1, 6)
        return {slot: lines}

    def work(self, fewest, most):
        for _ in range(self.random.randint(fewest, most)):
            self.edit(self.forward())

    def must_be_flagged_by_now(self):
        edits = sum(path == self.path and author == "agent" for path, _, _, author, _ in self.history)
        self.deadline = self.deadline or edits

    def edits(self, shape):
        for number, (path, before, after, author, instruction) in enumerate(self.history):
            edit = edit_of(number, str(number), path, shape(before, after), author=author)
            yield edit, path, Moment(number, 1000.0 * number, number, instruction)

    def fold(self, shape=from_tree):
        files = Files()
        alerts = [alert for edit in self.edits(shape) if (alert := files.add(*edit))]
        return files, alerts
