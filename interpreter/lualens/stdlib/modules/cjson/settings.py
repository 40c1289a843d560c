"""What one copy of the module can be told, and the values that mark a table as an array."""

from dataclasses import dataclass
from typing import Final

from lualens.vm.memory import Overhead
from lualens.vm.objects import LightUserdata

# Any address that no upvalue has.
EMPTY_ARRAY: Final = LightUserdata(1 << 39)
# All copies of the module share two metatables, which the registry keeps under these keys.
ARRAY_METATABLE: Final = "cjson.array_mt"
EMPTY_ARRAY_METATABLE: Final = "cjson.empty_array_mt"
LARGEST_INT: Final = 2**31 - 1


@dataclass(slots=True)
class Settings:
    """Most have the name of the function that reads and changes them."""

    overhead: Overhead  # counts the indent against the memory limit
    decode_allow_comment: bool = False
    decode_array_with_array_mt: bool = False
    decode_invalid_numbers: bool = True
    decode_max_depth: int = 1000
    encode_empty_table_as_object: bool = True
    encode_escape_forward_slash: bool = True
    encode_indent: str = ""
    encode_invalid_numbers: bool | str = False  # or "null"
    encode_keep_buffer: bool = True  # only remembered
    encode_max_depth: int = 1000
    encode_number_precision: int = 14
    encode_skip_unsupported_value_types: bool = False
    sparse_becomes_object: bool = False
    sparse_ratio: int = 2
    sparse_safe_length: int = 10
