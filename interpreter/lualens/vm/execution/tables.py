"""The instructions that make, read and write tables.

Each fast path handles a plain hit and leaves all else to `indexing`.
"""

import functools

from lualens.compiler.bytecode import LIST_COUNT_UNIT, Instruction, Op
from lualens.compiler.instructions import FORMS
from lualens.vm.execution.emitter import Emitter, Operand, as_tuple, defines, joined
from lualens.vm.execution.static_types import ANY, INTEGER, Known
from lualens.vm.execution.variables import upvalue_value
from lualens.vm.objects import BLACK, Site
from lualens.vm.table import Table, plan_table

_SMALL_TABLE = 200
_MOST_SHARED_NAMES = 16
_LOOKAHEAD = 12
_FAIL_ON_NIL = {
    *map(Op, range(Op.ADDI, Op.SHR + 1)),
    *(Op.UNM, Op.LEN, Op.LT, Op.LE, Op.LTI, Op.LEI, Op.GTI, Op.GEI),
    *(Op.GETTABLE, Op.GETI, Op.GETFIELD, Op.SELF, Op.SETI, Op.SETFIELD),
}


def _all(*conditions: str) -> str:
    return " and ".join(filter(None, conditions)) or "True"


def _is_table(table: Operand) -> str:
    return "" if table.known.is_table else f"{table}.__class__ is Table"


def _in_array(table: Operand, key: Operand, lowest: int) -> str:
    is_integer = "" if key.known.is_integer else f"{key}.__class__ is int"
    is_high_enough = (
        "" if key.known.is_integer and key.known.low >= lowest else f"{key} >= {lowest}"
    )
    return _all(is_integer, f"{key} <= {table}.array_size", is_high_enough)


def _table(out: Emitter, in_upvalue: bool, position: int) -> Operand:
    if not in_upvalue:
        return out.read_often(position, "t")
    if not out.is_hot:
        return Operand(f"up[{position}].value", ANY)
    out.line(f"t = {upvalue_value(position)}")
    return Operand("t", ANY)


def _key(out: Emitter, i: Instruction, operand: int) -> Operand:
    if i.op is Op.GETTABLE or i.op is Op.SETTABLE:
        return out.read_often(operand, "k")
    is_immediate = i.op is Op.GETI or i.op is Op.SETI
    return out.literal(operand if is_immediate else out.prototype.constants[operand])


def _is_likely_present(out: Emitter, i: Instruction) -> bool:
    """A guess: the global is defined now, or the field's next use would fail on nil."""
    if i.op is Op.GETTABUP:
        table = out.sample_upvalue(i.b)
        return type(table) is Table and table.get(out.prototype.constants[i.c]) is not None
    for use in out.code[out.pc + 1 : out.pc + _LOOKAHEAD]:
        roles = FORMS[use.op].roles
        if use.op in (Op.CALL, Op.TAILCALL) and use.a <= i.a:
            return use.a == i.a
        for role, register in zip(roles, (use.a, use.b, use.c), strict=True):
            if role == "R" and register == i.a:
                return use.op in _FAIL_ON_NIL and (use.op is not Op.GETTABLE or register == use.b)
    return False


@defines(Op.GETTABUP, Op.GETTABLE, Op.GETI, Op.GETFIELD)
def get(out: Emitter, i: Instruction) -> None:
    table, key = _table(out, i.op is Op.GETTABUP, i.b), _key(out, i, i.c)
    slow = f"index(vm, {table}, {key})"
    if not out.is_hot:
        out.write_slowly(i.a, slow)
        return
    if key.known.kind == "string" and _is_likely_present(out, i):
        # Subscripting is quicker than `get` when the key is there, and far slower when it is not.
        out.line(f"try: v = {table}.hash[{key}]\nexcept Exception: v = None")
        out.write_either(i.a, "v is not None", "v", slow)
        return
    lookup = f"{table}.hash.get({key})"
    if key.known.kind == "string":
        slow = f"inherited(vm, {table}, {key})"
    else:
        lookup = f"{table}.array[{key}] if {_in_array(table, key, 0)} else {lookup}"
    is_final = f"{table}.meta is None"
    if key.known.kind != "string" and not key.known.is_integer:
        is_final += f" and {key}.__class__ is not float"
    found = _all(_is_table(table), f"((v := {lookup}) is not None or {is_final})")
    out.write_either(i.a, found, "v", slow)


@defines(Op.SELF)
def get_method(out: Emitter, i: Instruction) -> None:
    out.write(i.a + 1, *out.read(i.b))
    table, name = out.read(i.a + 1), _key(out, i, i.c)
    if not out.is_hot:
        out.write_slowly(i.a, f"index(vm, {table}, {name})")
        return
    own = f"(v := {table}.hash.get({name})) is not None"
    of_class = _all(
        f"(v := {table}.meta) is not None",
        "(v := v.hash.get('__index')).__class__ is Table",
        f"(v := v.hash.get({name})) is not None",
    )
    found = _all(_is_table(table), f"({own} or {of_class})")
    out.write_either(i.a, found, "v", f"inherited(vm, {table}, {name})")


@defines(Op.SETTABUP, Op.SETTABLE, Op.SETI, Op.SETFIELD)
def set_(out: Emitter, i: Instruction) -> None:
    before = ANY if i.op is Op.SETTABUP else out.known(i.a)
    table, key = _table(out, i.op is Op.SETTABUP, i.a), _key(out, i, i.b)
    value = out.literal(out.prototype.constants[i.c]) if i.k else out.read_often(i.c, "v")
    slow = f"assign(vm, {table}, {key}, {value})"
    if not out.is_hot:
        out.line(f"{slow}\n{out.checkpoint()}")
        return
    # A black table must not get a white key or value behind the collector's back.
    barrier = ""
    if not i.k and not value.known.is_number:
        is_needed = f"{table}.color == {BLACK} and {value}.__class__ in NEEDS_BARRIER"
        barrier = f"if {is_needed}: back({table}, {value})"
    in_hash = f"{table}.hash[{key}] = {value}"
    if i.op is Op.SETFIELD and before.kind == "new table" and before.low and (i.k or i.c != i.a):
        may_be_nil = value.text == "None" if i.k else value.known == ANY
        if may_be_nil:  # which takes no room, unless it replaces a value
            in_hash = (
                f"if {value} is not None or {table}.hash.get({key}) is not None: {in_hash}\n"
                f"else: {table}.hash.pop({key}, None)"
            )
        out.line(f"{in_hash}\n{barrier}")
        out.learn(i.a, before._replace(low=before.low - 1))
        return
    lines = []
    if key.known.kind != "string":
        is_settable = f"({table}.meta is None or {table}.array[{key}] is not None)"
        lines += [
            f"if {_all(_is_table(table), _in_array(table, key, 1), is_settable)}:",
            f" {table}.array[{key}] = {value}\n {barrier}",
        ]
    lines += [
        f"{'el' * bool(lines)}if {_all(_is_table(table), f'{table}.hash.get({key}) is not None')}:",
        f" {in_hash}\n {barrier}",
        f"else:\n {slow}\n {out.checkpoint()}",
    ]
    out.line("\n".join(lines))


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
    if out.is_hot and (names := _field_names(out, i.a, min(room, _MOST_SHARED_NAMES))):
        hash_part = f"{out.constant(_record_template(names))}.copy()"
    table = f"make_table({out.constant(plan)}, {array}, {hash_part})"
    out.write_slowly(i.a, table, Known("new table", room, array_size))


def _field_names(out: Emitter, table: int, most: int) -> tuple[str, ...]:
    """The first fields that the constructor is sure to set."""
    names = []
    for instruction in out.code[out.next_pc : out.next_pc + _SMALL_TABLE]:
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
    if out.is_hot and before.kind == "new table" and offset == 0 and before.high == i.b != 0:
        out.line(f"if {table}.color == {BLACK}: {slow}")
        out.line(f"else: {table}.array = [None, {', '.join(items)}]")
        out.learn(i.a, before)
    else:
        out.line(slow)
        out.count_bytes()
    if i.b == 0:
        out.drop_open_results()


@defines(Op.LEN)
def length(out: Emitter, i: Instruction) -> None:
    value = out.read_often(i.b, "t")
    slow = f"length(vm, {value})"
    if value.known.kind == "string":
        out.write(i.a, f"len({value})", INTEGER._replace(low=0, high=2**48))
    elif out.is_hot:
        is_plain = _all(_is_table(value), f"{value}.meta is None")
        of_other = f"len({value}) if {value}.__class__ is str else {slow}"
        out.write_either(i.a, is_plain, f"border({value})", of_other)
    else:
        out.write_slowly(i.a, slow)
