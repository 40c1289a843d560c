"""The syntax tree.

A field called `token` is the index of the node's first token, or of its operator, in the chunk's
`Tokens`. Operators, indexing and calls keep their first operand in `left`: that is the one
direction in which a tree can be deep without the source being nested.
"""

from typing import NamedTuple, TypeAlias

from lualens.scalars import Value


class Literal(NamedTuple):
    value: Value
    token: int


class Vararg(NamedTuple):
    token: int


class Name(NamedTuple):
    name: str
    token: int


class Parenthesized(NamedTuple):
    inner: "Expression"
    token: int


class Unary(NamedTuple):
    operator: str
    operand: "Expression"
    token: int


class Binary(NamedTuple):
    left: "Expression"
    operator: str
    right: "Expression"
    token: int


class Field(NamedTuple):
    left: "Expression"
    name: str


class Index(NamedTuple):
    left: "Expression"
    key: "Expression"


class Call(NamedTuple):
    left: "Expression"
    method: str | None
    arguments: list["Expression"]
    token: int  # where the arguments start
    last_token: int


class Pair(NamedTuple):
    """`name = value` or `[key] = value` in a table constructor."""

    key: "Expression"
    value: "Expression"
    bracketed: bool


class Table(NamedTuple):
    items: list["Expression | Pair"]
    token: int
    last_token: int


class Parameters(NamedTuple):
    names: list[Name]
    dots: int | None = None  # the token `...`
    vararg_name: Name | None = None


class Function(NamedTuple):
    parameters: Parameters
    body: "Block"
    parenthesis: int
    last_token: int
    token: int = 0
    name: str | None = None  # what the source assigns it to
    is_method: bool = False


class Empty(NamedTuple):
    token: int


class ExpressionStatement(NamedTuple):
    expression: "Expression"


class Assign(NamedTuple):
    targets: list["Expression"]
    values: list["Expression"]


class Label(NamedTuple):
    name: str
    token: int


class Break(NamedTuple):
    token: int


class Goto(NamedTuple):
    name: str
    token: int


class Do(NamedTuple):
    body: "Block"
    token: int


class While(NamedTuple):
    condition: "Expression"
    body: "Block"
    token: int


class Repeat(NamedTuple):
    body: "Block"
    condition: "Expression"
    token: int


class If(NamedTuple):
    branches: list[tuple["Expression", "Block"]]
    otherwise: "Block | None"
    token: int


class NumericFor(NamedTuple):
    variable: Name
    bounds: list["Expression"]  # start, limit and perhaps step
    body: "Block"
    token: int


class GenericFor(NamedTuple):
    variables: list[Name]
    values: list["Expression"]
    body: "Block"
    token: int


class FunctionStatement(NamedTuple):
    target: "Expression"
    function: Function
    token: int


class DeclareFunction(NamedTuple):
    is_global: bool
    variable: Name
    function: Function
    token: int


class Binding(NamedTuple):
    variable: Name
    attribute: Name | None


class Declare(NamedTuple):
    """`local` or `global`. In `global *` the only binding is named "*"."""

    is_global: bool
    attribute: Name | None
    bindings: list[Binding]
    values: list["Expression"]
    token: int


class Return(NamedTuple):
    values: list["Expression"]
    token: int


Expression: TypeAlias = (
    Literal
    | Vararg
    | Name
    | Parenthesized
    | Unary
    | Binary
    | Field
    | Index
    | Call
    | Table
    | Function
)
Statement: TypeAlias = (
    Empty
    | ExpressionStatement
    | Assign
    | Label
    | Break
    | Goto
    | Do
    | While
    | Repeat
    | If
    | NumericFor
    | GenericFor
    | FunctionStatement
    | DeclareFunction
    | Declare
    | Return
)
Block: TypeAlias = list[Statement]


def first_token(node: Statement | Expression) -> int:
    if isinstance(node, ExpressionStatement):
        node = node.expression
    elif isinstance(node, Assign):
        node = node.targets[0]
    while isinstance(node, Binary | Field | Index | Call):
        node = node.left
    return node.token


def dotted_name(node: Expression) -> str | None:
    """`a.b.c` for that expression; as much of its end as consists of names for any other."""
    parts = []
    while isinstance(node, Field):
        parts.append(node.name)
        node = node.left
    if isinstance(node, Name):
        parts.append(node.name)
    return ".".join(reversed(parts)) or None
