"""The ways in which a new signature fails calls that the old one took."""

from collections.abc import Collection, Iterator

from decisis.analysis.python.code.signature import Parameter, Signature
from decisis.analysis.wording import listing, listing_is


def breaks(old: Signature, new: Signature, excused: Collection[str]) -> list[str]:
    """`excused` parameters were private or deprecated, or a shim still serves them."""
    renamed = {
        before: after
        for before, after in zip(old.positional, new.positional, strict=False)
        if new.get(before) is None and old.get(after) is None
    }
    fates: dict[str, list[str]] = {}
    for parameter in old.parameters:
        if parameter.name not in excused and (fate := _fate(parameter, old, new, renamed.get(parameter.name))):
            fates.setdefault(fate, []).append(parameter.name)
    was_optional = {renamed.get(p.name, p.name): not p.is_required for p in old.parameters}
    if required := [p.name for p in new.parameters if p.is_required and was_optional.get(p.name, True)]:
        fates["now required"] = required
    found = [f"{listing_is(names)} {fate}" for fate, names in fates.items()]
    return [*found, *_moves(old, new, excused), *_lost_catch_alls(old, new, excused)]


def _fate(parameter: Parameter, old: Signature, new: Signature, new_name: str | None) -> str | None:
    now = new.get(parameter.name)
    is_nameless = parameter.passed_by == "position" or parameter.name.startswith("__")
    if now is None and new_name:
        return None if is_nameless else f"replaced by `{new_name}`"
    gained_star = bool(new.more_positionals and not old.more_positionals)
    if now is None:
        by_keyword = is_nameless or new.more_keywords
        by_position = parameter.passed_by == "keyword" or gained_star
        if by_keyword and by_position:
            return None
        return "no longer positional" if new.more_keywords else "removed"
    if now.passed_by == "keyword" and parameter.passed_by != "keyword" and not gained_star:
        return "now keyword-only"
    return "now positional-only" if now.passed_by == "position" and not is_nameless else None


def _moves(old: Signature, new: Signature, excused: Collection[str]) -> Iterator[str]:
    """Leaves out those that merely close the gap left by a parameter that went."""
    kept = [name for name in old.positional if name in new.positional]
    moved = [
        name
        for name in kept
        if name not in excused
        and new.positional.index(name) not in range(kept.index(name), old.positional.index(name) + 1)
    ]
    if moved:
        first = moved[0]
        places = f"from {old.positional.index(first) + 1} to {new.positional.index(first) + 1}"
        yield f"{listing(moved)} changed position ({f'`{first}` ' if moved[1:] else ''}{places})"


def _lost_catch_alls(old: Signature, new: Signature, excused: Collection[str]) -> Iterator[str]:
    if old.more_positionals and not new.more_positionals and old.more_positionals not in excused:
        yield f"`*{old.more_positionals}` is removed"
    if old.more_keywords and not new.more_keywords and old.more_keywords not in excused:
        yield f"`**{old.more_keywords}` is removed"
