"""What the user's program calls an object: the variable and the keys on a shortest path to it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Final

from lualens.compiler.bytecode import Prototype
from lualens.gc.heap import State
from lualens.gc.references import Via
from lualens.observe.model import Name, Relation
from lualens.observe.reachability import Reachability, is_users
from lualens.observe.values import is_identifier, show, variable_name
from lualens.observe.wording import key_text
from lualens.scalars import Value
from lualens.vm import frames
from lualens.vm.functions import Closure, Native, NativeClosure
from lualens.vm.names import global_name
from lualens.vm.table import Table
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue

_LONGEST_PATH: Final = 6
_WALK_FOR_FUNCTIONS: Final = 20_000  # values


class Namer:
    def __init__(self, vm: State, reach: Reachability) -> None:
        self._vm = vm
        self._reach = reach
        self.leaving: dict[Value, str] = {}  # the values of variables whose scope is just ending
        self._names: dict[Value, Name | None] = {
            **{
                meta: Name((kind,), Relation.TYPE_METATABLE)
                for kind, meta in vm.type_metatables.items()
            },
            vm.loaded.hash.get("lualens"): Name(("lualens",)),
            vm.main_thread: Name((), Relation.MAIN_THREAD),
            vm.globals: Name(("_G",)),
            vm.loaded: Name(("package.loaded",)),
            vm.registry: Name((), Relation.REGISTRY),
        }

    def name(self, one: Value) -> Name | None:
        if one not in self._names:
            # After `local s = string`, the table is still best known as `string`.
            given = None if is_users(self._vm, one) else global_name(self._vm, one)
            known = Name((variable_name(given),)) if given else None
            self._names[one] = known or self._by_path(one) or _own_name(one)
        return self._names[one]

    def _by_path(self, one: Value) -> Name | None:
        """Climb through fields to a variable."""
        if type(one) is Upvalue:
            return None
        holders, own = self._reach.holders, _own_name(one)
        keys: tuple[str, ...] = ()
        while len(keys) < _LONGEST_PATH:
            holder = holders.get(one)
            via, _, label, _ = self._reach.reference(holder, one) if holder else (None,) * 4
            if one in self.leaving and via in (None, Via.STACK):
                return Name((variable_name(self.leaving[one]), *keys))
            if holder is None:
                root = self._names.get(one)
                is_plain = root is not None and root.relation is Relation.ITSELF
                return Name(root.path + keys) if root and is_plain else _unrooted(keys)
            if via is Via.LOCAL:
                return Name((variable_name(label), *keys))
            if type(holder) is Upvalue:
                # A function passed as `f` is better known by the name that it was defined with.
                return own if own and not keys else Name((upvalue_name(holder), *keys))
            if type(holder) is Thread and not keys and not own:
                return self._as_body(holder, one)
            if via is Via.METATABLE and not keys:
                # Climbing only one metatable keeps a long chain of them from recursing.
                owner = holders.get(holder)
                is_chain = type(owner) is Table and owner.meta is holder
                return Name(() if is_chain else self._path_of(holder), Relation.METATABLE)
            if via is Via.FIELD:
                keys = (key_text(show(self._vm, label)), *keys)
                if holder is self._vm.globals and is_identifier(label):
                    return Name(keys)
            elif type(holder) is not NativeClosure:  # `coroutine.wrap` shares its name
                return _unrooted(keys)
            one = holder
        return Name(keys[-1:], Relation.DEEP)

    def _as_body(self, thread: Thread, one: Value) -> Name | None:
        placed = frames.with_bases(self._vm, thread)
        body = placed[0][0].function if placed else thread.body
        path = self._path_of(thread) if one is body else ()
        return Name(path, Relation.BODY) if path else None

    def _path_of(self, one: Value) -> tuple[str, ...]:
        """Only near a root, so that naming one thing by another ends soon."""
        step = one
        for _ in range(_LONGEST_PATH):
            if (step := self._reach.holders.get(step)) is None:
                name = self.name(one)
                return name.path if name and name.relation is Relation.ITSELF else ()
        return ()


def upvalue_name(upvalue: Upvalue) -> str:
    return variable_name(upvalue.site.name if upvalue.site else None)


def function_names(vm: State, prototypes: Iterable[Prototype]) -> dict[Prototype, Name | None]:
    """The name that the source gives each, or else that of its closure, if it has only one."""
    names = {one: _given_name(one) for one in prototypes}
    closures = defaultdict(list)
    if None in names.values():
        for one in vm.heap.objects():
            if type(one) is Closure and names.get(one.prototype, True) is None:
                closures[one.prototype].append(one)
    if only := [found[0] for found in closures.values() if len(found) == 1]:
        namer = Namer(vm, Reachability(vm, budget=_WALK_FOR_FUNCTIONS))
        names |= {one.prototype: namer.name(one) for one in only}
    return names


def _given_name(prototype: Prototype) -> Name | None:
    if prototype.name:
        return Name((variable_name(prototype.name),))
    return None if prototype.line_defined else Name((), Relation.CHUNK)


def _own_name(one: Value) -> Name | None:
    if type(one) is Upvalue:
        return Name((upvalue_name(one),))
    if type(one) is Closure:
        return _given_name(one.prototype)
    return Name((one.name,)) if isinstance(one, Native) and one.id < 1 else None


def _unrooted(keys: tuple[str, ...]) -> Name | None:
    return Name(keys[-1:]) if keys and keys[-1].isidentifier() else None
