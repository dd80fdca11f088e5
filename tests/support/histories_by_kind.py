"""Each function plays one kind of history on a `Project`. Function 0 is where any flipping happens."""

import re
from itertools import cycle, islice


def alternate(project, designs, *, due=4, dress=list, also=dict, between=lambda: None):
    """The first design is there at the start. Edit number `due` of these is the third reversal."""
    project.prepare({0: designs[0]})
    for number, design in enumerate(islice(cycle(designs), 1, 9), 1):
        project.edit({0: dress(design)} | also())
        if number == due:
            project.must_be_flagged_by_now()
        between()


def rivals(project, count=2):
    return [project.code(2, 12) for _ in range(count)]


def constants(project, count):
    name = project.word().upper()
    return [[project.line("constant", name, value)] for value in project.random.sample(range(999), count)]


def block_and_gap(project):
    return project.random.sample([project.code(2, 9), []], 2)


def any_pair(project):
    return project.random.choice([rivals(project), constants(project, 2), block_and_gap(project)])


def growth(project, lines):
    return lambda: {("growth", 0): lines() + project["growth", 0]}


def wrapped(lines):
    """As a formatter would leave them: other quotes, and each call's arguments on lines of their own."""
    text = re.sub(r"\((.+)\)", r"(\n        \1,\n    )", "\n".join(lines).replace("'", '"'))
    return text.split("\n")


def pendulum(project):
    alternate(project, rivals(project))


def one_constant(project):
    alternate(project, constants(project, 2))


def block_in_and_out(project):
    alternate(project, block_and_gap(project))


def line_in_and_out(project):
    alternate(project, project.random.sample([project.code(1), []], 2))


def designs_with_lines_in_common(project):
    first, shared = project.code(1, 4), project.code(1, 3)
    alternate(
        project, [first + shared + project.code(1, 3), project.code(1, 4) + shared + project.code(1, 3)]
    )


def two_lines_trading_places(project):
    lines = project.code(2)
    alternate(project, [lines, lines[::-1]])


def three_designs(project):
    alternate(project, rivals(project, 3), due=5)


def three_constants(project):
    alternate(project, constants(project, 3), due=5)


def adding_a_comment_each_time(project):
    alternate(
        project, any_pair(project), also=growth(project, lambda: [project.line("comment", project.word())])
    )


def adding_many_lines_each_time(project):
    alternate(project, any_pair(project), also=growth(project, lambda: project.code(1, 40)))


def with_forward_work_in_the_same_edit(project):
    alternate(project, any_pair(project), also=project.forward)


def between_forward_edits(project):
    alternate(project, any_pair(project), between=lambda: project.work(1, 7))


def between_edits_next_door(project):
    grow = growth(project, lambda: project.code(1, 4))
    alternate(project, any_pair(project), between=lambda: project.edit(grow()))


def between_formatter_runs(project):
    def reformat():
        if wrapped(project[0]) != project[0]:
            project.edit({0: wrapped(project[0])})

    alternate(project, [project.code(3, 9), project.code(3, 9)], between=reformat)


def reindented(project):
    depths = cycle(["  ", "\t", "", "      "])

    def indent(design):
        depth = next(depths)
        return [depth + line for line in design]

    alternate(project, any_pair(project), dress=indent)


def one_line_reworded(project):
    def reword(design):
        lines, at = list(design), project.random.randrange(len(design))
        lines[at] = re.sub(r"[a-z]{6,}", project.word(), lines[at], count=1)
        return lines

    alternate(project, [project.code(3, 8), project.code(3, 8)], dress=reword)


def a_name_changed_on_every_line(project):
    def rename(design):
        name = project.word()
        return [re.sub(r"(?=\b[a-z]{6,})", name + ".", line, count=1) for line in design]

    alternate(project, rivals(project), dress=rename)


def commented_afresh(project):
    def comment(design):
        return [line + project.line("comment", project.word()) for line in design]

    alternate(project, any_pair(project), dress=comment)


def block_between_two_files(project):
    block = project.code(2, 10)
    project.prepare({("growth", 0): block})
    for number in range(1, 7):
        project.edit({("growth", 0): block * (number % 2)}, project.other_path)
        project.edit({("growth", 0): block * (1 - number % 2)})
        if number == 4:
            project.must_be_flagged_by_now()


def block_between_two_places(project):
    block = project.code(2, 4)
    project.prepare({("growth", 0): block})
    for number in range(1, 7):
        project.edit({("growth", 5): block * (number % 2), ("growth", 0): block * (1 - number % 2)})
        if number == 4:
            project.must_be_flagged_by_now()


FLIPPING = [
    pendulum,
    one_constant,
    block_in_and_out,
    line_in_and_out,
    designs_with_lines_in_common,
    two_lines_trading_places,
    three_designs,
    three_constants,
    adding_a_comment_each_time,
    adding_many_lines_each_time,
    with_forward_work_in_the_same_edit,
    between_forward_edits,
    between_edits_next_door,
    between_formatter_runs,
    reindented,
    one_line_reworded,
    a_name_changed_on_every_line,
    commented_afresh,
    block_between_two_files,
    block_between_two_places,
]


def forward_work(project):
    project.work(30, 80)


def rewriting_one_function(project):
    for _ in range(15):
        project.edit({0: project.code(1, 8)})


def stubs_filled_in(project):
    stub = project.random.choice([project.line("common"), "    pass", project.line("comment", "TODO")])
    for _ in range(8):
        start = project["end"] + project.code(1, 2)
        project.edit({"end": [*start, stub]})
        project.edit({"end": start + project.code(1, 5)})


def debug_lines(project):
    for _ in range(6):
        slot = "growth", project.random.randrange(2)
        project.edit({slot: [project.line("debug", "result")] * project.random.randint(1, 2)})
        project.work(0, 2)
        project.edit({slot: []})


def breaking_different_lines(project):
    project.edit({0: project.code(8)})
    sound = project[0]
    for at in range(8):
        broken = project.random.choice([project.line("common"), sound[at].replace("    ", "    not ", 1)])
        project.edit({0: [*sound[:at], broken, *sound[at + 1 :]]})
        project.edit({0: sound})


def tuning_a_value(project):
    values = constants(project, 12)
    values[6] = values[4]  # one value gets a second look
    for value in values:
        project.edit({0: value})


def a_common_line_here_and_there(project):
    common = [project.line("common")]
    project.prepare({("growth", function): common for function in range(1, project.functions, 2)})
    for function in range(project.functions):
        project.edit({("growth", function): [] if function % 2 else common})


def formatters_that_disagree(project):
    plain = dict(project.slots[project.path])
    for _ in range(4):
        project.edit({slot: wrapped(lines) if lines else [] for slot, lines in plain.items()})
        project.edit(plain)


def stash_and_pop(project, author="git"):
    clean = dict(project.slots[project.path])
    for round_number in range(4):
        for function in range(3):
            project.edit({("growth", function * 2): project["growth", function * 2] + project.code(1, 4)})
        dirty = dict(project.slots[project.path])
        for _ in range(1 + round_number % 2):
            project.edit(clean, author=author)
            project.edit(dirty, author=author)


def unmarked_stash_and_pop(project):
    stash_and_pop(project, author="agent")


def branch_switches(project):
    ours, theirs = rivals(project)
    project.edit({0: ours})
    for _ in range(4):
        project.edit({0: theirs}, author="git")
        project.work(0, 2)
        project.edit({0: ours}, author="git")


def the_user_flips(project):
    for design in islice(cycle(rivals(project)), 8):
        project.edit({0: design}, author="outside")


def the_user_takes_it_back_each_time(project):
    ours, theirs = rivals(project)
    project.prepare({0: theirs})
    for _ in range(5):
        project.edit({0: ours})
        project.edit({0: theirs}, author="outside")


def each_reversal_is_asked_for(project):
    def instruct():
        project.instruction += 1

    alternate(project, any_pair(project), between=instruct)


HEALTHY = [
    forward_work,
    rewriting_one_function,
    stubs_filled_in,
    debug_lines,
    breaking_different_lines,
    tuning_a_value,
    a_common_line_here_and_there,
    formatters_that_disagree,
    stash_and_pop,
    unmarked_stash_and_pop,
    branch_switches,
    the_user_flips,
    the_user_takes_it_back_each_time,
    each_reversal_is_asked_for,
]


def undo_and_redo(project):
    first, second = any_pair(project)
    project.prepare({0: first})
    for design in (second, first, second, project.code(2, 6)):
        project.edit({0: design})
        project.work(0, 3)


def undo_and_redo_in_new_code(project):
    first, second = project.random.choice([rivals(project), constants(project, 2)])
    for design in (first, second, first, second):
        project.edit({"end": design})


def rename_and_back(project):
    old, new = project.word(), project.word()
    calls = {("growth", function): project.code(1)[0] for function in range(project.functions)}
    calls |= {("growth", function): "    {}()" for function in range(0, project.functions, 2)}
    calls = {slot: line if "{}" in line else line + " + {}" for slot, line in calls.items()}
    for slot, call in calls.items():
        project.edit({slot: [call.format(old)]})
    for name in (new, old):
        for slot, call in calls.items():
            project.edit({slot: [call.format(name)]})


MAY_WOBBLE = [undo_and_redo, undo_and_redo_in_new_code, rename_and_back]
