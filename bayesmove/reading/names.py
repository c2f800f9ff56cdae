"""The column names that are recognised, and what each stands for."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

_UNITS = (
    "m|km|cm|mm|um|μm|µm|microns?|px|pixels?|"
    "s|secs?|seconds?|ms|min|minutes?|h|hours?|deg|degrees?|rad|radians?"
)
UNIT_CELL = re.compile(rf"[(\[].*[)\]]|{_UNITS}|metres|meters|utc|°|-|units?|", re.IGNORECASE)

_PLACE = "pos|position|coord|coordinate|centroid"
CENTRE = "(body)?(cent(er|re|roid)(point)?)"


CALENDAR = {"year": "yr|yyyy", "month": "mon", "day": "dd", "hour": "hr|hh"}
CALENDAR |= {"minute": "min", "second": "sec"}


def _centre(axis: str) -> str:
    return f"{CENTRE}{axis}|{axis}{CENTRE}"


# A name such as "Caribou ID", which might also be a habitat's.
ANY_ID = "(?!event|tag|row|fix|record|study|frame|object|sensor|collar|device|burst|step).+ id"
# For each role, patterns in order of preference. Two columns under one pattern are ambiguous.
ROLES = {
    "lon": ("locationlong", "(gps|decimal)?(lon|long|lng|longitude)(dd|wgs84)?"),
    "lat": ("locationlat", "(gps|decimal)?(lat|latitude)(dd|wgs84)?"),
    "x": (rf"x|(utm)?(easting|east)|utm[xe]|xutm|({_PLACE})x|x({_PLACE}|\d+)", _centre("x")),
    "y": (rf"y|(utm)?(northing|north)|utm[yn]|yutm|({_PLACE})y|y({_PLACE}|\d+)", _centre("y")),
    "time": (
        "timestamp",
        "(gps|fix|acquisition|utc|gmt)?(datetime|timestamp)(utc|gmt)?"
        "|gmt|utc|(fix|gps|acquisition)time",
        "time(utc|gmt)?",
        "(utc|gmt)time",
        "t|t1|seconds|elapsed(time)?|trialtime|positiont",
    ),
    "date": ("(gps|fix|utc|gmt|loc)?date(utc|gmt)?",),
    **{part: (f"{part}|{short}",) for part, short in CALENDAR.items()},
    "yearday": ("julian(day|date)?|doy|yday|dayofyear",),
    "frame": ("frames?|frame(number|no|index|idx|id)|slice(no?)?", "position|coords"),
    "id": (
        "individuallocalidentifier",
        "(animal|individual|ind|subject)(id|name)?",
        "id|identity|particle|(track|trajectory)(id|no?|number)?|tid|deploy(ment)?id|band",
        ANY_ID,
        "taglocalidentifier|(tag|collar|device)(id)?|ptt|platform(id)?(no)?",
        "name",
    ),
    "length": ("step|steplengths?|sl|lengths?|dist|distance|stepsize",),
    "angle": ("(turn|turning|rel|relative)angles?|ta|turn", "angles?"),
    "value": ("durations?|boutdurations?|values?|step|steplengths?|lengths?",),
    "lower": ("(bin)?(lower|low|from|left|min)(edge|bound|limit)?|binstart",),
    "upper": ("(bin)?(upper|high|to|right|max)(edge|bound|limit)?|binend",),
    "count": ("counts?|freq|frequency|n",),
    "censored": ("(is|right)?censored",),
    "burst": ("burst(id)?",),
    "visible": ("visible|visibility",),
    "outlier": ("((manually|algorithm|import)marked|is)?outlier",),
    "restored": ("manuallymarkedvalid",),
    "valid": ("(is|fix|gps)?valid(ity|fix)?",),
    "status": ("(gps)?(fix|nav)(status|type|attempt|mode)?|gpsstatus|validity", "status"),
    "class": ("(argos)?(lc|(loc|location)?(class|quality))",),
    "sensor": ("sensor(type)?(id)?|(fix|loc|location)?(type|source)|device|instrument",),
    "case": ("case",),
    "hemisphere": ("ns|ew|(lat|lon|long)?(hemi|hemisphere)|(lat|lon|long)(dir|direction|ref)",),
}


@lru_cache(2**15)
def words(name: str) -> tuple[str, ...]:
    """A name's words in lower case, less any unit: "Step length (m)" gives step, length."""
    plain = re.sub(r"[(\[].*?[)\]]", " ", unicodedata.normalize("NFKC", name))
    pieces = tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=ID\b)", " ", plain).casefold()))
    return pieces[:-1] if len(pieces) > 1 and re.fullmatch(_UNITS, pieces[-1]) else pieces


def unit_of(name: str) -> str:
    """The unit of length in a name such as "x (mm)", if it has one."""
    found = re.search(r"[(\[_ ]([kcmuμµ]?m|px)[)\]]?$", name.casefold())
    return re.sub("[μµ]", "u", found[1]) if found else ""


def preferences(role: str, names: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each of the role's patterns that any name fits, with those names."""
    for pattern in ROLES[role]:
        joint, fits = " " if " " in pattern else "", re.compile(pattern).fullmatch
        if matching := [name for name in names if fits(joint.join(words(name)))]:
            yield pattern, matching


def matches(role: str, names: list[str]) -> list[str]:
    """The names that fit the role's most preferred pattern that any fits."""
    return next((matching for _, matching in preferences(role, names)), [])


def count_recognised(names: list[str]) -> int:
    return len({n for role in ROLES for _, matching in preferences(role, names) for n in matching})
