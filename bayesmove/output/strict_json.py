"""JSON that any parser takes: what is missing or unbounded is null."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd


def plain(node: Any) -> Any:
    """The same nest of dicts and lists, in Python's own finite types."""
    if isinstance(node, dict):
        return {key: plain(item) for key, item in node.items()}
    if isinstance(node, list | tuple):
        return [plain(item) for item in node]
    if isinstance(node, np.generic):
        node = node.item()
    is_missing = node is pd.NA or (isinstance(node, float) and not math.isfinite(node))
    return None if is_missing else node


def to_json(node: Any) -> str:
    return json.dumps(plain(node), indent=2, allow_nan=False)
