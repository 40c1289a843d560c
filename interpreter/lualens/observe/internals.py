"""The implementation's own fields, read from the objects that have them."""

from lualens.compiler.bytecode import Prototype
from lualens.observe.model import Descriptor, TableParts
from lualens.observe.values import variable_name
from lualens.vm.table import Table


def parts_of(table: Table) -> TableParts:
    has_zero = table.array[0] is not None
    in_array = len(table.array) - table.array.count(None) - has_zero
    removed = list(table.hash.values()).count(None)
    in_hash = len(table.hash) - removed
    return TableParts(table.array_size, in_array, table.room, in_hash, removed, has_zero)


def descriptors_of(prototype: Prototype) -> tuple[Descriptor, ...]:
    return tuple(
        Descriptor(variable_name(name), in_stack, position)
        for name, in_stack, position in prototype.upvalues
    )
