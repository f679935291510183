"""What all chunks must have in common. Columns are matched by name, in whatever order they come."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from .._input.arguments import Inputs, Named
from .._input.encoding import Span
from .._input.groups import Groups
from .._input.tables import as_table, types_differ

Kinds = dict[tuple[str, Any], frozenset[str]]  # for each argument and column, what it holds


class Layout(NamedTuple):
    points: str
    targets: str
    strata: str
    columns: list[Any] | None
    y_column: Any
    named: Named
    kinds: Kinds

    @classmethod
    def of(cls, inputs: Inputs, spans: Sequence[Span], strata: Groups | None) -> Self:
        """The columns in `spans` must be read alike in every chunk."""
        tables = {"X": inputs.table, "y": inputs.y}
        kinds = {
            (argument, name): own
            for argument, table in tables.items()
            for name, own in (table.kinds().items() if table else ())
        }
        for name, how, *_ in spans:
            if how.startswith("vectors"):
                kinds["X", name] = frozenset([how.removesuffix(" with gaps")])
        if strata is not None:
            labels = as_table(strata.labels[strata.sizes > 0], "strata")
            names = inputs.named.strata or labels.names
            kinds |= {("strata", names[j]): kind for j, kind in labels.kinds().items()}
        return cls(
            inputs.table.layout(),
            inputs.y.layout() if inputs.y else "absent",
            "absent" if strata is None else f"present, in {strata.labels.shape[1]} column(s)",
            inputs.columns,
            inputs.y_column,
            inputs.named,
            kinds,
        )

    def joined(self, later: Self) -> Self:
        """The layout of both chunks' rows, or an error that says how they differ."""
        for name in "points", "targets", "strata", "y_column":
            _check_same(name, getattr(self, name), getattr(later, name))
        for name in "sample_weight", "strata":  # Values that come with no name could be any column.
            if (ours := getattr(self.named, name)) and (theirs := getattr(later.named, name)):
                _check_same(f"columns of {name}", _sorted(ours), _sorted(theirs))
        _check_same("columns", _sorted(self.columns), _sorted(later.columns))
        named = Named._make(a or b for a, b in zip(self.named, later.named, strict=True))
        return self._replace(named=named, kinds=_joined_kinds(self.kinds, later.kinds))


def _sorted(names: Sequence[Any] | None) -> list[Any] | None:
    return None if names is None else sorted(names, key=repr)


def _check_same(name: str, before: Any, now: Any) -> None:
    if before != now:
        raise ValueError(f"Chunks must be alike, but the {name} were {before}, now {now}.")


def _joined_kinds(earlier: Kinds, later: Kinds) -> Kinds:
    """Numbers that later arrive as text would be kept as mixed objects, in which 1 is not "1"."""
    if earlier == later:
        return earlier
    joined, faults = dict(earlier), dict[str, list[str]]()
    for (argument, name), now in later.items():
        before = earlier.get((argument, name), frozenset())
        if len(before) == 1 and not now <= before:  # A column may be mixed from its start.
            held = (" and ".join(sorted(kinds)) for kinds in (before, now))
            fault = "column {!r} held {}, and now {}".format(name, *held)
            faults.setdefault(argument, []).append(fault)
        joined[argument, name] = before | now
    for argument, own in faults.items():
        raise types_differ(argument, own)
    return joined
