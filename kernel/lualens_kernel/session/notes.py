"""What to tell someone whose edit has not reached all of the notebook, and which cell to run."""

from lualens.editing.leftovers import Cause, Leftover, leftovers
from lualens.editing.origins import Cell
from lualens.editing.top_level import Run, TopLevel
from lualens.messages import listed, message, plural, plural_template
from lualens.observe.values import chunk_label
from lualens.scalars import to_text
from lualens.vm.table import Table
from lualens.vm.tracebacks import TracebackEntry

MOST_NOTES = 5
# Running their cell as it is would only declare a third variable.
_ONLY_AT_HOME = plural_template(
    "{users} still uses the earlier '{name}'. To change it, edit {cells} and run it again.",
    "{users} still use the earlier '{name}'. To change it, edit {cells} and run it again.",
)
_ADVICE = {
    Cause.SHADOWED: plural_template(
        "{users} still uses the earlier '{name}'. To use this one, run {cells} again.",
        "{users} still use the earlier '{name}'. To use this one, run {cells} again.",
    ),
    Cause.GLOBAL: plural_template(
        "{users} still uses the global '{name}'. To use this local, run {cells} again.",
        "{users} still use the global '{name}'. To use this local, run {cells} again.",
    ),
    Cause.REMOVED: plural_template(
        "{users} still uses the '{name}' that is no longer declared. Run {cells} again.",
        "{users} still use the '{name}' that is no longer declared. Run {cells} again.",
    ),
    Cause.FOLDED: plural_template(
        "{users} still uses the earlier value of '{name}'. Run {cells} again.",
        "{users} still use the earlier value of '{name}'. Run {cells} again.",
    ),
}


def _label(cell: Cell) -> str:
    return chunk_label(cell.name)


def _user(name: str | int, cell: Cell) -> str:
    if isinstance(name, int):
        return message("the function at {cell}:{line}", cell=_label(cell), line=name)
    return f"{to_text(name)} ({_label(cell)})"


def _sentence(leftover: Leftover) -> str:
    home = leftover.declared_in if leftover.cause is Cause.SHADOWED else None
    others = [(name, cell) for name, cell in leftover.users if cell is not home]
    users = list(dict.fromkeys(others or leftover.users))
    return plural(
        *(_ADVICE[leftover.cause] if others else _ONLY_AT_HOME),
        len(users),
        users=listed([_user(*user) for user in users]),
        name=leftover.name,
        cells=listed(list({_label(cell): None for _, cell in users})),
    )


def about_run(top_level: TopLevel, run: Run) -> list[str]:
    notes = [_sentence(leftover) for leftover in leftovers(top_level, run)]
    for name in run.earlier_as_globals:
        if (cell := run.cell.replaced.get(name)) is not None:
            notes.append(
                message(
                    "This cell's earlier run replaced the '{name}' of {cell}. "
                    "To use it, run {cell} again.",
                    name=name,
                    cell=_label(cell),
                )
            )
        elif top_level.vm.globals.get(name) is None and name not in top_level.visible:
            notes.append(
                message("This cell no longer declares '{name}', so it is a nil global.", name=name)
            )
    if (rest := len(notes) - MOST_NOTES) > 1:
        notes[MOST_NOTES:] = [plural("{count} more note", "{count} more notes like these", rest)]
    return [f"[{note}]" for note in notes]


def hint(top_level: TopLevel, kind: str, name: str, failing: TracebackEntry) -> str:
    """Advice, if a global, field or method is nil because of the order in which cells have run."""
    if kind == "global":
        return _for_late_local(top_level, name, failing)
    addition = top_level.origins.additions.get(name)
    if addition is None or addition.local.current not in top_level.frame.residents:
        return ""
    variable = addition.local.current.variable
    table = top_level.frame.value_of(variable)
    if type(table) is not Table or table.id == addition.table_id or table.get(name) is not None:
        return ""
    return message(
        "{cell} put '{name}' in the table that '{owner}' held then. Run {cell} again.",
        cell=_label(addition.cell),
        name=name,
        owner=variable.name,
    )


def _for_late_local(top_level: TopLevel, name: str, failing: TracebackEntry) -> str:
    if (local := top_level.visible.get(name)) is None:
        return ""
    for chunk, uses in top_level.origins.of.values():
        is_failing = (chunk.name, chunk.text) == (failing.chunk_name, failing.chunk_text)
        if not is_failing or uses.get(name, local) is not None:
            continue
        if chunk.cell is local.cell:
            return message(
                "the local '{name}' comes into scope after this line: declare it above", name=name
            )
        return message(
            "the local '{name}' of {home} did not exist when this function was made. "
            "Run {user} again, and for Run All put it below {home}.",
            name=name,
            user=_label(chunk.cell),
            home=_label(local.cell),
        )
    return ""
