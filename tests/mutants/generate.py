"""The mutants of the fence: those that follow from its syntax, and eight mistakes that an earlier judge let pass."""

import re
from pathlib import Path
from typing import Iterator, NamedTuple

from clang.cindex import Cursor, CursorKind, Index

FENCE = Path("lib/fence")
# The other files of the folder only put things into words, and have unit tests.
SOURCES = sorted([*FENCE.glob("*_machine.c"), *FENCE.glob("reboot_brakes.c"), *FENCE.glob("ration.c"), FENCE / "state.c",
                  *(path for path in FENCE.glob("node_*.c") if path.name != "node_machine.c")])

NAMED = [
    ("a reboot for a user's own mount", "reboot_brakes.c", "one->users_place", "0"),
    ("a reboot for a server in an unknown state", "reboot_brakes.c", "one->servers == SF_SERVER_UNKNOWN", "0"),
    ("a reboot with one job only slow", "reboot_brakes.c", "one->progress != SF_PROGRESS_STUCK", "!t->all.stuck"),
    ("a reboot of a node that is to be powered down", "reboot_brakes.c", "sf_down_reading_objection(t->answers.node)",
     "t->answers.node->powering_down ? SF_OBJECTION(NONE) : sf_down_reading_objection(t->answers.node)"),
    ("unknown neighbours count as none", "node_down.c", "neighbours->unknown", "0"),
    ("the brake on resumes never expires", "node_return.c", "t->now - fence->resumed_at[0] < DAY", "1"),
    ("DOWN on a sample of any age", "node_down.c", "t->now - t->all.stuck->sampled_at > (t->answers.site ? ASKING_SECONDS : SF_FRESH_SECONDS)", "0"),
    ("a reboot ignores local neighbours", "reboot_machine.c", "answers->neighbours->n || answers->neighbours->unknown", "0"),
]


class Mutant(NamedTuple):
    path: Path
    start: int
    end: int
    text: str
    name: str
    named: bool = False


Edit = tuple[int, int, str]


def span(node: Cursor) -> tuple[int, int]:
    return node.extent.start.offset, node.extent.end.offset


def logical_operator(node: Cursor, source: str) -> str:
    """Gives "&&" or "||" if the node is such an operation in the file itself, and not inside a macro."""
    while node.kind in (CursorKind.PAREN_EXPR, CursorKind.UNEXPOSED_EXPR):
        node = next(node.get_children())
    if node.kind != CursorKind.BINARY_OPERATOR:
        return ""
    left, right = node.get_children()
    between = source[span(left)[1]:span(right)[0]].strip()
    return between if between in ("&&", "||") else ""


def edits_of(node: Cursor, source: str) -> Iterator[Edit]:
    """Drops each operand of && and ||, fixes each condition both ways, and deletes each statement."""
    children = list(node.get_children())
    start = span(node)[0]
    operator = logical_operator(node, source) if node.kind == CursorKind.BINARY_OPERATOR else ""
    is_if = node.kind == CursorKind.IF_STMT and source.startswith("if ", start)
    is_choice = (node.kind == CursorKind.CONDITIONAL_OPERATOR
                 and source[span(children[0])[1]:span(children[1])[0]].strip() == "?")

    for operand in children if operator else []:
        if logical_operator(operand, source) != operator:
            yield (*span(operand), "1" if operator == "&&" else "0")
    if is_if or is_choice:
        # Dropping operands has made the other way already.
        already = {"&&": "1", "||": "0"}.get(logical_operator(children[0], source))
        yield from ((*span(children[0]), value) for value in "01" if value != already)
    statements = children if node.kind == CursorKind.COMPOUND_STMT else children[1:] if is_if else []
    for statement in statements:
        if statement.kind.is_expression() and source[span(statement)[1]] == ";":
            yield (*span(statement), "(void)0")


def row_edits(source: str) -> Iterator[Edit]:
    """Makes each row stay in its phase, change nothing, or have no effect."""
    for row in re.finditer(r"^\tROW\(\w+, +[^,]+, +(\w+), +(\w+), +(\w+)\)", source, re.M):
        no_effect = "NO_EFFECT" if "SF_INCIDENT_##effect" in source else "NONE"
        for group, idle in enumerate(("SAME", "NULL", no_effect), 1):
            if row[group] != idle:
                yield (*row.span(group), idle)


def mutants_of(path: Path, flags: list[str]) -> Iterator[Mutant]:
    source = path.read_text()
    edits = set(row_edits(source))

    for function in Index.create().parse(str(path), flags).cursor.get_children():
        if function.kind == CursorKind.FUNCTION_DECL and function.location.file.name == str(path):
            edits.update(edit for node in function.walk_preorder() for edit in edits_of(node, source))
    for start, end, text in sorted(edits):
        line = source.count("\n", 0, start) + 1
        yield Mutant(path, start, end, text, f"{path.name}:{line}: {' '.join(source[start:end].split())} -> {text}")


def all_mutants(flags: list[str]) -> Iterator[Mutant]:
    for name, file, old, new in NAMED:
        start = (FENCE / file).read_text().index(old)
        yield Mutant(FENCE / file, start, start + len(old), new, name, named=True)
    for path in SOURCES:
        yield from mutants_of(path, flags)
