"""What the cell that is being typed says about the code at the cursor."""

from collections.abc import Sequence

from lualens.scalars import from_text
from lualens_kernel.session.inference import Inference, Inferred
from lualens_kernel.session.session import Session
from lualens_kernel.session.tokens import Token, expression_ending, expression_start


def infer(session: Session, before: str, whole: str) -> Inference:
    # Half a character has no UTF-8.
    before, whole = (from_text(text.encode(errors="replace").decode()) for text in (before, whole))
    return Inference(session.vm, session.notebook.variables(), before, whole)


def value_ending(
    session: Session, tokens: Sequence[Token], before: str, whole: str
) -> tuple[Inference, Inferred]:
    """The value of the expression that ends `tokens`, which are of `before`."""
    start = expression_start(tokens)
    inference = infer(session, before[: tokens[start].start] if tokens[start:] else "", whole)
    expression = expression_ending(tokens).encode(errors="replace").decode()
    return inference, inference.evaluate(from_text(expression))
