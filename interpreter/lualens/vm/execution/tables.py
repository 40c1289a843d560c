"""The instructions that make, read and write tables.

Each fast path looks where stepping found the key, and leaves all else to `indexing`. Only a table
has a `hash` or an `array`, so reaching for one checks the type too.
"""

import functools

from lualens.compiler.bytecode import LIST_COUNT_UNIT, Instruction, Op
from lualens.vm.execution.emitter import Emitter, Operand, as_tuple, defines, joined
from lualens.vm.execution.feedback import (
    ABSENT,
    ELSEWHERE,
    IN_ARRAY,
    IN_HASH,
    IN_STRING_LIBRARY,
    LISTED_AT,
    UNUSUAL,
    Notes,
)
from lualens.vm.execution.static_types import ANY, FLOAT, INTEGER, SIZE, STRING, TABLE, Known
from lualens.vm.objects import BLACK, Site
from lualens.vm.table import Table, plan_table

_SMALL_TABLE = 200
_MOST_SHARED_NAMES = 16
# Facts about a table: this one, and the name of each key that it is known to have.
_WHITE = "white"
_NUMBERS: dict[frozenset[type], Known] = {frozenset({int}): INTEGER, frozenset({float}): FLOAT}


def _all(*conditions: str) -> str:
    return " and ".join(filter(None, conditions))


def _table(out: Emitter, in_upvalue: bool, position: int) -> Operand:
    if not in_upvalue:
        return out.read_often(position, "t")
    out.line(f"t = {out.upvalue(position)[1]}")
    return Operand("t", ANY)


def _key(out: Emitter, i: Instruction, operand: int) -> Operand:
    if i.op is Op.GETTABLE or i.op is Op.SETTABLE:
        key = out.read_often(operand, "k")
        out.observe(f"{key}.__class__")
        return key
    is_immediate = i.op is Op.GETI or i.op is Op.SETI
    return out.literal(operand if is_immediate else out.prototype.constants[operand])


def _at_least(key: Operand, lowest: int) -> str:
    """Python would count a negative index from the end of the list."""
    return "" if key.known.is_number and key.known.low >= lowest else f"{key} >= {lowest}"


def _in_array(table: Operand, key: Operand, lowest: int, seen: Notes) -> str:
    """A key that is no number raises, unless such keys have been seen."""
    is_mixed = any(isinstance(one, type) and one is not int for one in seen)
    is_integer = f"{key}.__class__ is int" if is_mixed else ""
    return _all(is_integer, f"{key} <= {table}.array_size", _at_least(key, lowest))


@defines(Op.GETTABUP, Op.GETTABLE, Op.GETI, Op.GETFIELD)
def get(out: Emitter, i: Instruction) -> None:
    _read(out, i.a, _table(out, i.op is Op.GETTABUP, i.b), _key(out, i, i.c))


@defines(Op.SELF)
def get_method(out: Emitter, i: Instruction) -> None:
    out.move(i.a + 1, i.b)
    _read(out, i.a, out.read_often(i.a + 1, "t"), _key(out, i, i.c))


def _read(out: Emitter, target: int, table: Operand, key: Operand) -> None:
    seen = out.observe_by(f"note_read({{notes}}, vm, {table}, {key})")
    slow = f"index(vm, {table}, {key})"
    if UNUSUAL in seen or float in seen:
        out.write_slowly(target, slow)
    elif seen == {IN_STRING_LIBRARY} and key.known == STRING:
        out.expect(table, STRING)
        library = "vm.type_metatables['string'].hash['__index']"
        out.write_checked(target, f"{library}.hash[{key}]", "{0} is not None")
    elif IN_STRING_LIBRARY in seen:
        out.write_slowly(target, slow)
    elif 1 in seen and ELSEWHERE not in seen and key.known == STRING:
        depth = max(one for one in seen if type(one) is int)
        out.conclude(table, TABLE)
        if ABSENT in seen:
            _read_optional(out, target, table, key, depth)
        else:
            _read_inherited(out, target, table, key, depth, seen)
    else:
        out.conclude(table, TABLE)
        goes_on = 1 in seen or ELSEWHERE in seen
        _read_own(out, target, table, key, seen, slow if goes_on else "")


def _read_own(
    out: Emitter, target: int, table: Operand, key: Operand, seen: Notes, slow: str
) -> None:
    may_lack = ABSENT in seen or bool(slow)
    is_final = f"{table}.meta is None"
    lookup = f"{table}.hash.get({key})" if may_lack else f"{table}.hash[{key}]"
    if IN_HASH not in seen:
        out.assume(_at_least(key, 0))
        out.conclude(key, INTEGER)
        lookup = f"{table}.array[{key}]"
    elif key.known.is_integer or int in seen:
        lookup = f"{table}.array[{key}] if {_in_array(table, key, 0, seen)} else {lookup}"
        if not key.known.is_integer:
            is_final += f" and {key}.__class__ is not float"
    elif key.known != STRING:
        is_final += f" and {key}.__class__ not in NUMBERS"
    check = f"{{0}} is not None or {is_final}" if may_lack else "{0} is not None"
    if not may_lack and key.register is None and key.known == STRING:
        out.remember(table, key.text)
    out.write_checked(target, lookup, check, slow=slow)


def _read_inherited(
    out: Emitter, target: int, table: Operand, name: Operand, depth: int, seen: Notes
) -> None:
    """A field that is at most `depth` classes up, and not in those that have never listed it."""
    value, holder, margin = out.scratch(target), table.text, ""
    lines: list[str] = []
    for level in range(depth):
        if LISTED_AT[level] in seen:
            lines += f"{margin}{value} = {holder}.hash.get({name})", f"{margin}if {value} is None:"
            margin += " "
        else:
            lines.append(f"{margin}assert {name} not in {holder}.hash")
        lines.append(f"{margin}u = {holder}.meta.hash['__index']")
        holder = "u"
    lines += f"{margin}{value} = u.hash[{name}]", f"{margin}assert {value} is not None"
    out.line("\n".join(lines))
    out.write(target, value)


def _read_optional(out: Emitter, target: int, table: Operand, name: Operand, depth: int) -> None:
    """A field that may be in none of the object's classes, of which there are at most `depth`."""
    value, holder = out.scratch(target), table.text
    lines = [f"{value} = {holder}.hash.get({name})"]
    for level in range(depth):
        has_class = f"(u := {holder}.meta) is not None and (u := u.hash.get('__index')) is not None"
        lines.append(f"{' ' * level}if {value} is None and {has_class}:")
        lines.append(f"{' ' * level} {value} = u.hash.get({name})")
        holder = "u"
    lines.append(f"{' ' * depth}assert {value} is not None or u.meta is None")
    out.line("\n".join(lines))
    out.write(target, value)


@defines(Op.SETTABUP, Op.SETTABLE, Op.SETI, Op.SETFIELD)
def set_(out: Emitter, i: Instruction) -> None:
    before = ANY if i.op is Op.SETTABUP else out.known(i.a)
    table, key = _table(out, i.op is Op.SETTABUP, i.a), _key(out, i, i.b)
    value = out.literal(out.prototype.constants[i.c]) if i.k else out.read_often(i.c, "v")
    seen = out.observe_by(f"note_write({{notes}}, {table}, {key}, {value})")
    slow = f"{'assign_field' if key.known == STRING else 'assign'}(vm, {table}, {key}, {value})"
    is_constructor = (
        i.op is Op.SETFIELD and before.kind == "new table" and before.low and (i.k or i.c != i.a)
    )
    if not is_constructor and (UNUSUAL in seen or not seen & {IN_ARRAY, IN_HASH}):
        out.line(f"{slow}\n{out.checkpoint()}")
        return
    if value.known == ANY and UNUSUAL not in seen and (number := _NUMBERS.get(_stored(seen))):
        value = out.expect(value, number)
    # A black table must not get a white key or value behind the collector's back.
    barrier = ""
    if not i.k and not value.known.is_number and not out.recalls(table, _WHITE):
        is_needed = f"{table}.color == {BLACK} and {value}.__class__ in NEEDS_BARRIER"
        barrier = f"if {is_needed}: back({table}, {value})"
    is_present = out.recalls(table, key.text)
    may_be_nil = value.text == "None" if i.k else value.known == ANY
    if may_be_nil:  # and any two registers may hold one table
        out.forget(keep=_WHITE)
    if is_constructor:
        _fill_field(out, table, key, value, may_be_nil, seen)
        out.line(barrier)
        out.learn(i.a, before._replace(low=before.low - 1))
    else:
        _write(out, table, key, value, is_present, seen, barrier, slow)


def _stored(seen: Notes) -> frozenset[type]:
    return frozenset(one[0] for one in seen if type(one) is tuple)


def _fill_field(
    out: Emitter, table: Operand, name: Operand, value: Operand, may_be_nil: bool, seen: Notes
) -> None:
    """The table has room, and no metatable. A nil takes no room, unless it replaces a value."""
    store = f"{table}.hash[{name}] = {value}"
    if may_be_nil and (UNUSUAL in seen or type(None) in _stored(seen)):
        out.line(f"if {value} is not None or {table}.hash.get({name}) is not None: {store}")
        out.line(f"else: {table}.hash.pop({name}, None)")
    else:
        out.assume(f"{value} is not None" if may_be_nil else "")
        out.line(store)


def _write(
    out: Emitter,
    table: Operand,
    key: Operand,
    value: Operand,
    is_present: bool,
    seen: Notes,
    barrier: str,
    slow: str,
) -> None:
    in_array, in_hash = (f"{table}.{part}[{key}] = {value}" for part in ("array", "hash"))
    is_plain = f"({table}.meta is None or {table}.array[{key}] is not None)"
    places = seen & {IN_ARRAY, IN_HASH, ELSEWHERE}
    if places != {IN_ARRAY, ELSEWHERE}:  # where some keys never reach for a part
        out.conclude(table, TABLE)
    if places == {IN_ARRAY}:
        out.assume(_at_least(key, 0), is_plain)
        out.conclude(key, INTEGER)
        out.line(f"{in_array}\n{barrier}")
    elif places == {IN_HASH}:
        out.assume("" if is_present else f"{table}.hash[{key}] is not None")
        out.line(f"{in_hash}\n{barrier}")
    else:
        ways = {
            IN_ARRAY: f"if {_all(_in_array(table, key, 1, seen), is_plain)}:\n {in_array}",
            IN_HASH: f"if {table}.hash.get({key}) is not None:\n {in_hash}",
        }
        quick = [f"{text}\n {barrier}" for place, text in ways.items() if place in places]
        out.line("\nel".join(quick) + f"\nelse:\n {slow}\n {out.checkpoint()}")


@defines(Op.NEWTABLE)
def new_table(out: Emitter, i: Instruction) -> None:
    extra = out.take_next().b * i.k
    array_size, room = i.c + extra * LIST_COUNT_UNIT, 1 << i.b >> 1
    prototype = out.prototype
    site = Site(prototype, prototype.lines[out.pc] if prototype.lines else -1)
    plan = plan_table(prototype.dialect.runtime, site, array_size, room)
    if array_size + room > _SMALL_TABLE:
        out.line(f"vm.heap.reserve({out.constant(plan[1])})")
    array = f"[None] * {out.constant(array_size + 1)}" if array_size else "NO_ARRAY"
    hash_part = "{}" if room else "NO_HASH"
    if out.is_translating and (names := _field_names(out, i.a, min(room, _MOST_SHARED_NAMES))):
        hash_part = f"{out.constant(_record_template(names))}.copy()"
    table = f"make_table({out.constant(plan)}, {array}, {hash_part})"
    out.write_slowly(i.a, table, Known("new table", room, array_size))
    out.remember(Operand("", ANY, i.a), _WHITE)


def _field_names(out: Emitter, table: int, most: int) -> tuple[str, ...]:
    """The first fields that the constructor is sure to set."""
    names, start = [], out.next_pc
    # Once it is a variable, others may get at it first. Stripped code does not say when that is.
    ends = [one.start_pc for one in out.prototype.locals if one.register == table]
    end = min([start + _SMALL_TABLE, *(one for one in ends if one >= start)])
    for instruction in out.code[start:end] if out.prototype.lines else ():
        if instruction.op is Op.SETFIELD and instruction.a == table:
            names.append(out.prototype.constants[instruction.b])
        elif instruction.a <= table and instruction.op is not Op.EXTRAARG:
            break
    return tuple(names[:most])


@functools.lru_cache(maxsize=1024)
def _record_template(names: tuple[str, ...]) -> dict[str, None]:
    """An empty hash part whose copies share one list of keys, which halves their memory.

    CPython does that for the dicts of a class's instances, and trims each to fit once it has seen
    enough of them.
    """
    record = type("Record", (), {})
    for _ in range(32):
        template: dict[str, None] = record().__dict__
        for name in names:
            template[name] = None
    return template


@defines(Op.SETLIST)
def set_list(out: Emitter, i: Instruction) -> None:
    offset = i.c + (out.take_next().b * LIST_COUNT_UNIT if i.k else 0)
    before = out.known(i.a)
    table = out.read(i.a)
    items = out.read_all(i.a + 1, i.b or out.code[out.pc - 1].a - i.a - 1)
    values = as_tuple(items) if i.b else joined(items, out.rest)
    slow = f"set_list(vm, {table}, {out.constant(offset)}, {values})"
    if before.kind == "new table" and offset == 0 and before.high == i.b != 0:
        fill = f"{table}.array = [None, {', '.join(items)}]"
        is_white = out.recalls(table, _WHITE)
        out.line(fill if is_white else f"if {table}.color == {BLACK}: {slow}\nelse: {fill}")
        out.learn(i.a, before)
    else:
        out.line(slow)
        out.count_bytes()
    out.release(i.a + 1)
    if i.b == 0:
        out.drop_open_results()


@defines(Op.LEN)
def length(out: Emitter, i: Instruction) -> None:
    value = out.read_often(i.b, "t")
    seen = out.observe(f"({value}.__class__, vm.metafield({value}, '__len') is None)")
    if value.known == STRING or seen == {(str, True)}:
        out.conclude(value, STRING)
        out.write(i.a, f"len({value})", SIZE)
    elif seen == {(Table, True)}:
        out.expect(value, TABLE)
        out.assume(f"{value}.meta is None or '__len' not in {value}.meta.hash")
        out.write(i.a, f"border({value})", INTEGER._replace(low=0))
    else:
        out.write_slowly(i.a, f"length(vm, {value})")
