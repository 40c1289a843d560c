"""The output's HTML: the storyboard, and a script that puts a player in its place.

The script carries the animation and the style sheet, so where it is removed they go with it. It
finds its storyboard by a digest of the animation: that is the same from run to run, and two outputs
with the same digest are interchangeable.
"""

import hashlib
import json
import re
from functools import cache
from importlib.resources import files
from typing import Final

from lualens.observe.events import Kind
from lualens_kernel.render import markup
from lualens_kernel.render.player import shapes
from lualens_kernel.render.player.animation import Animation
from lualens_kernel.render.player.storyboard import heading, storyboard
from lualens_kernel.render.theme import DARK, LIGHT, MONO, SANS, Palette

# What the reader can jump to, in the order of the menu.
JUMPS: Final = {
    Kind.CLOSURE: "closure made",
    Kind.OPENED: "upvalue opened",
    Kind.REUSED: "upvalue reused",
    Kind.WRITTEN: "upvalue written",
    Kind.CLOSED: "upvalue closed",
    Kind.JOINED: "upvalue joined",
    Kind.CLOSE: "__close",
    Kind.FOR: "generic for",
    Kind.ITERATOR: "iterator call",
    Kind.RESUME: "resume",
    Kind.YIELD: "yield or end",
    Kind.COLLECTION: "collection",
    Kind.FINALIZER: "finalizer",
    Kind.ERROR: "error",
    Kind.CALL: "call",
    Kind.RETURN: "return",
}
# Nothing in a script's data may look like markup, or like mathematics to MathJax.
_INERT: Final = str.maketrans(
    {"<": "\\x3c", "$": "\\x24", "\u2028": "\\u2028", "\u2029": "\\u2029"}
)


def output(animation: Animation) -> str:
    in_player = {number for frame in animation.frames for number in frame.toggled}
    data = {
        "title": heading(animation),
        "size": [animation.width, animation.height],
        "shapes": [
            shapes.element(one) * (n in in_player) for n, one in enumerate(animation.shapes)
        ],
        "frames": animation.frames,
        "listings": animation.listings,
        "jumps": {
            kind: name
            for kind, name in JUMPS.items()
            if any(kind in f.kinds for f in animation.frames)
        },
        "style": _style_sheet(),
    }
    literal = json.dumps(data, ensure_ascii=False, separators=(",", ":")).translate(_INERT)
    key = hashlib.sha256(literal.encode()).hexdigest()[:12]
    return (
        f'<div class="lualens-trace lualens-trace-{key} mathjax_ignore tex2jax_ignore">'
        f"<div>{storyboard(animation)}</div>"
        f'<script>({_asset("player.js")})("lualens-trace-{key}",{literal})</script></div>'
    )


def page(animation: Animation, *, dark: bool = False) -> str:
    """Unless it is told to be dark, it follows the reader's system."""
    scheme, style = "dark" if dark else "light dark", f"font-family:{SANS};margin:16px"
    return markup.document(heading(animation), output(animation), scheme, style)


@cache
def _asset(name: str) -> str:
    """Without comments and indentation: every trace in a notebook has a copy."""
    text = (files(__package__) / name).read_text(encoding="utf-8")
    return re.sub(r"^ *(//.*\n|/\*.*\*/\n|\n)?", "", text, flags=re.MULTILINE).strip().rstrip(";")


@cache
def _style_sheet() -> str:
    def variables(palette: Palette) -> str:
        return "".join(f"--{name}:{rgb};" for name, rgb in shapes.colors(palette).items())

    rules = [
        f"&{{{variables(LIGHT)}--sans:{SANS};--mono:{MONO}}}",
        f"&.dark{{{variables(DARK)}color-scheme:dark}}",
        *(f"& .{name}{{color:var(--{name})}}" for name in shapes.colors(LIGHT)),
        shapes.style_sheet("& "),
        _asset("player.css").replace("\n", ""),
    ]
    return "".join(rules)
