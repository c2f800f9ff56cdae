"""The column names that are recognised, and what each stands for."""

import re
import unicodedata

_UNITS = (
    "m|km|cm|mm|um|px|pixels?|s|secs?|seconds?|ms|min|minutes?|h|hours?|deg|degrees?|rad|radians?"
)
UNIT_CELL = re.compile(rf"[(\[].*[)\]]|{_UNITS}|metres|meters|utc|°|-|units?|", re.IGNORECASE)

# For each role, patterns in order of preference. Two columns under one pattern are ambiguous.
ROLES = {
    "lon": ("locationlong", "(gps|decimal)?(lon|long|lng|longitude)(dd|wgs84)?"),
    "lat": ("locationlat", "(gps|decimal)?(lat|latitude)(dd|wgs84)?"),
    "x": (r"x|(utm)?(easting|east)|utm[xe]|xutm|(pos|position|coord|centroid)x|x(pos|coord|\d+)",),
    "y": (
        r"y|(utm)?(northing|north)|utm[yn]|yutm|(pos|position|coord|centroid)y|y(pos|coord|\d+)",
    ),
    "time": (
        "timestamp",
        "(gps|fix|acquisition)?(datetime|timestamp)(utc|gmt)?|gmt|utc|(fix|gps|acquisition)time",
        "time(utc|gmt)?",
        "t|t1|seconds|elapsed(time)?",
    ),
    "date": ("(gps|fix|utc|gmt)?date(utc|gmt)?",),
    "frame": ("frames?|frame(number|no|index|id)", "position"),
    "id": (
        "individuallocalidentifier",
        "(animal|individual|ind|subject)(id|name)?",
        "id|identity|particle|(track|trajectory)(id)?|deploy(ment)?id|band",
        "(?!event|tag|row|fix|record|study|frame|object|sensor|collar|device).+ id",
        "taglocalidentifier|(tag|collar|device)(id)?|ptt",
    ),
    "length": ("step|steplengths?|sl|lengths?|dist|distance|stepsize",),
    "angle": ("(turn|turning|rel|relative)angles?|ta|turn", "angles?"),
    "value": ("durations?|boutdurations?|values?|step|steplengths?|lengths?",),
    "lower": ("(bin)?(lower|low|from|left|min)(edge|bound|limit)?|binstart",),
    "upper": ("(bin)?(upper|high|to|right|max)(edge|bound|limit)?|binend",),
    "count": ("counts?|freq|frequency|n",),
    "censored": ("(is|right)?censored",),
    "visible": ("visible",),
    "outlier": ("(manually|algorithm|import)markedoutlier",),
    "valid": ("manuallymarkedvalid",),
}


def words(name: str) -> list[str]:
    """A name's words in lower case, less any unit: "Step length (m)" gives step, length."""
    plain = re.sub(r"[(\[].*?[)\]]", " ", unicodedata.normalize("NFKC", name))
    pieces = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=ID\b)", " ", plain).casefold())
    return pieces[:-1] if len(pieces) > 1 and re.fullmatch(_UNITS, pieces[-1]) else pieces


def matches(role: str, names: list[str]) -> list[str]:
    """The names that fit the role's most preferred pattern that any fits."""
    for pattern in ROLES[role]:
        joint = " " if " " in pattern else ""
        if matching := [name for name in names if re.fullmatch(pattern, joint.join(words(name)))]:
            return matching
    return []


def is_recognised(name: str) -> bool:
    return any(matches(role, [name]) for role in ROLES)
