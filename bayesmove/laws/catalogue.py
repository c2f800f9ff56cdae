"""The built-in laws, by name."""

from importlib import import_module
from pkgutil import iter_modules

from bayesmove.laws import lengths, turns
from bayesmove.laws.law import Law
from bayesmove.laws.length import LengthLaw

_MODULES = [import_module(f"{lengths.__name__}.{m.name}") for m in iter_modules(lengths.__path__)]
LENGTH_LAWS: dict[str, LengthLaw] = {module.LAW.name: module.LAW for module in _MODULES}
# Those that a model may name in place of the table's.
TURN_LAWS: dict[str, Law] = {law.name: law for law in (turns.VonMises(), turns.WrappedCauchy())}
# What `Stream.law` may be.
STREAM_LAWS = TURN_LAWS | {law.name: law for law in (turns.AheadOrBack(), turns.Uniform())}
IN_SPACE = {law.name: law for law in (turns.AheadOrBackInSpace(), turns.UniformInSpace())}
