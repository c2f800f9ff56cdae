"""Which columns make a table a track: one set of coordinates, or a set for each animal."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesmove.errors import InputError
from bayesmove.reading.names import CENTRE, matches, unit_of, words
from bayesmove.reading.table import Table, listed

# The pairs of columns that make a track, the most preferred first.
PAIRS = (("lon", "lat"), ("x", "y"), ("length", "angle"))
_X = re.compile(r"^x(?![a-z])|(?<![a-z])x$|^x(?=pos|coord)|(?<=pos)x$|(?<![a-z])x(?= \()", re.I)
_CONFIDENCE = ("likelihood", "confidence")
# Beside a plain x these could be anything.
_CONFIDENCE_OF_A_PART = ("score", "p")

type Columns = dict[str, str]


def pair_in(table: Table, wanted: Mapping[str, Any]) -> tuple[str, ...] | None:
    """The roles of the columns that make this table a track, if it is one."""
    if wanted.get("axis") is not None:
        return ("axis",)
    asked = [pair for pair in PAIRS if any(wanted.get(role) is not None for role in pair)]
    if len(asked) > 1:
        raise InputError(
            f"--{asked[0][0]} and --{asked[1][0]} name different kinds of track. Give one."
        )
    pairs = [pair for pair in PAIRS if all(matches(role, table.names) for role in pair)]
    if PAIRS[2] in pairs and len(matches("x", table.names)) > 1:
        # A table of steps, with the coordinates of both their ends.
        pairs = [pair for pair in pairs if pair != PAIRS[1]]
    if not pairs and not matches("value", table.names) and _tagged(table):
        pairs = [PAIRS[1]]
    return next(iter(asked or pairs), None)


def coordinate_sets(
    table: Table, wanted: Mapping[str, Any], spoken_for: Collection[str]
) -> dict[str, Columns]:
    """The columns by role, under the name of each animal that has its own, or else under ""."""
    pair = pair_in(table, wanted)
    sets: dict[str, Columns] = {}
    if pair == PAIRS[1] and wanted.get("x") is None and wanted.get("y") is None:
        sets = _of_animals(table, wanted.get("part"))
    elif wanted.get("part") is not None:
        raise InputError("--part chooses among several pairs of x and y. Leave it out.")
    if not sets:
        chosen = {role: table.choose(role, wanted.get(role)) for role in pair or ()}
        if pair is None or None in chosen.values():
            numbered = "" if table.has_header else ", by number, as in --time 1 --x 2 --y 3"
            raise InputError(
                f"{table.source} has no recognised pair of coordinates among "
                f"{listed(table.names)}. Name them with --x and --y, --lon and --lat, or --length "
                f"and --angle{numbered}."
            )
        if len(set(chosen.values())) < len(pair):
            raise InputError(f"--{pair[0]} and --{pair[1]} are the same column. Name two.")
        sets = {"": {role: str(name) for role, name in chosen.items()}}
    if (z := wanted.get("z")) is not None and (z := table.choose("z", z)):
        columns = next(iter(sets.values()))
        if len(sets) > 1 or not {"x", "lon"} & set(columns) or z in columns.values():
            raise InputError("--z names a third coordinate beside one pair of them. Leave it out.")
        columns["z"] = z
    for columns in sets.values():
        is_part = len(words(columns.get("x", ""))) > 1
        others = {"likelihood": _CONFIDENCE + _CONFIDENCE_OF_A_PART * is_part}
        others |= {"z": ("z",)} if wanted.get("z") is None else {}
        for role, spellings in others.items() if "x" in columns else ():
            if (found := _beside(table, columns["x"], spellings)) and found not in spoken_for:
                columns[role] = found
        units = {unit_of(columns[axis]) for axis in "xz" if axis in columns} - {""}
        if len(units) > 1 and wanted.get("z") is None:
            raise InputError(
                f"{table.source}: {columns['x']} and {columns['z']} differ in unit. Convert one, "
                "or give --z none."
            )
    return sets


def _beside(table: Table, x: str, spellings: tuple[str, ...]) -> str | None:
    """The column whose name is that of `x`, with another word in place of the x."""
    for spelling in spellings if _X.search(x) and "utm" not in x.lower() else ():
        name = table.by_words.get(words(_X.sub(spelling, x, count=1)))
        if name and table.holds_numbers(name):
            return name
    return None


def _tagged(table: Table) -> dict[str, Columns]:
    """Every pair of x and y, by the rest of its name."""
    pairs = {}
    for x in filter(_X.search, table.names):
        if (y := _beside(table, x, ("y",))) and table.holds_numbers(x):
            tag = re.sub(r"\(.*\)|\[.*\]", "", _X.sub("", x, count=1)).strip(" _.-:")
            pairs[tag] = {"x": x, "y": y}
    return pairs


def _of_animals(table: Table, part: str | None) -> dict[str, Columns]:
    """Empty where the usual names settle it."""
    pairs, usual = _tagged(table), matches("x", table.names)
    if part is not None and part.lower() != "all":
        # "tail" is the tail of "mouse1 tail", and no part of "tail base".
        named = words(part)
        having = [
            tag for tag in pairs if named in (words(tag)[-len(named) :], words(tag)[: len(named)])
        ]
        having = [tag for tag in having if words(tag)[-len(named) :] == named] or having
        having = [tag for tag in having if words(tag) == named] or having
        if not having:
            raise InputError(f"{table.source} has no part {part!r}. It has {listed(list(pairs))}.")
        pairs = {
            re.sub(re.escape(part), "", tag, flags=re.I).strip(" _.-"): pairs[tag] for tag in having
        }
    elif part is None:
        if len(usual) == 1 or (usual and not all(map(_X.search, usual))):
            return {}
        centres = {
            tag: c
            for tag, c in pairs.items()
            if re.fullmatch(rf"(.*\d)?{CENTRE}", "".join(words(tag)))
        }
        pairs = {tag: c for tag, c in pairs.items() if c["x"] in usual} or centres or pairs
        if len(pairs) == 2 and _are_ends_of_steps(table, *pairs.values()):
            return {"": next(iter(pairs.values()))}
        # Animals are numbered, and parts of a body have names.
        if len({re.sub(r"\d+", "", tag) for tag in pairs}) > 1:
            raise ask_for_part(table.source, list(pairs))
    return {"": next(iter(pairs.values()))} if len(pairs) == 1 else pairs


def _are_ends_of_steps(table: Table, start: Columns, end: Columns) -> bool:
    starts, ends = table.examples[start["x"]], table.examples[end["x"]]
    return (
        sum(a == b for a, b in zip(starts[1:], ends, strict=False)) > len(starts) / 2
        and starts != ends
    )


def ask_for_part(source: str, tags: list[str]) -> InputError:
    return InputError(
        f"{source} has coordinates for {listed(tags)}. If they are parts of a body, name one, as "
        f"with --part {tags[0].split(' ')[-1]!r}. If each is an animal, give --part all."
    )


def move_as_one(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Whether two sets of coordinates stay far closer together than either stays to one place."""
    one, other = first[["x", "y"]], second[["x", "y"]]
    with np.errstate(all="ignore"):
        return bool((one - other).var().sum() < 0.05 * min(one.var().sum(), other.var().sum()))
