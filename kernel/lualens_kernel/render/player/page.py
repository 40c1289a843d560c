"""The output's HTML: the storyboard, and a script that puts a player in its place.

The script carries the animation and the style sheet, so where it is removed they go with it. It
finds its storyboard by a digest of the animation: that is the same from run to run, and two outputs
with the same digest are interchangeable.
"""

import hashlib
import json
from collections import Counter
from functools import cache
from typing import Final

from lualens.messages import message, template
from lualens.observe.trace.events import EventKind as Kind
from lualens_kernel.render import markup
from lualens_kernel.render.player import shapes
from lualens_kernel.render.player.animation import Animation, Listing
from lualens_kernel.render.player.storyboard import heading, storyboard
from lualens_kernel.render.theme import DARK, LIGHT, MONO, SANS, Palette

# What the reader can jump to, in the order of the menu.
JUMPS: Final = {
    Kind.CLOSURE: template("closure made"),
    Kind.OPENED: template("upvalue opened"),
    Kind.REUSED: template("upvalue reused"),
    Kind.WRITTEN: template("upvalue written"),
    Kind.CLOSED: template("upvalue closed"),
    Kind.JOINED: template("upvalue joined"),
    Kind.CLOSE: template("__close"),
    Kind.FOR: template("generic for"),
    Kind.ITERATOR: template("iterator call"),
    Kind.RESUME: template("resume"),
    Kind.YIELD: template("yield or end"),
    Kind.COLLECTION: template("collection"),
    Kind.FINALIZER: template("finalizer"),
    Kind.ERROR: template("error"),
    Kind.INDEX: template("read through __index"),
    Kind.NEWINDEX: template("write through __newindex"),
    Kind.METAMETHOD: template("metamethod call"),
    Kind.REHASH: template("rehash"),
    Kind.COLLECTOR: template("collector step"),
    Kind.CALL: template("call"),
    Kind.RETURN: template("return"),
}
# Nothing in a script's data may look like markup, or like mathematics to MathJax.
_INERT: Final = str.maketrans(
    {"<": "\\x3c", "$": "\\x24", "\u2028": "\\u2028", "\u2029": "\\u2029"}
)


def output(animation: Animation) -> str:
    in_player = {number for frame in animation.frames for number in frame.toggled}
    counts = Counter(kind for frame in animation.frames for kind in frame.kinds)
    data = {
        "words": _words(animation),
        "size": [animation.width, animation.height],
        "shapes": [
            shapes.element(one) * (n in in_player) for n, one in enumerate(animation.shapes)
        ],
        "frames": animation.frames,
        "listings": [(_caption(listing), listing.lines) for listing in animation.listings],
        "codes": animation.codes,
        "jumps": {
            kind: f"{message(name)} ({counts[kind]})"
            for kind, name in JUMPS.items()
            if counts[kind]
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


def _words(animation: Animation) -> dict[str, str]:
    title = heading(animation)
    return {
        "title": title,
        "back": message("Previous step (←)"),
        "forward": message("Next step (→)"),
        "play": message("Play"),
        "pause": message("Pause"),
        "playHint": message("Play or pause (space)"),
        "slider": message("Step"),
        "count": message("{step} of {last}", step="{step}", last=len(animation.frames)),
        "earlier": message("Previous event of this kind (p)"),
        "later": message("Next event of this kind (n)"),
        "menu": message("Kind of event"),
        "anyEvent": message("any event"),
        "board": message("Storyboard"),
        "boardHint": message("Show or hide the key steps"),
        "output": message("output so far"),
        "picture": message("The machine after this step"),
        "help": message(
            "{title}. Keys: ← → Home End, space, n p. Point at a #number to find it.", title=title
        ),
    }


def _caption(listing: Listing) -> str:
    if listing.lines:
        return message("{name}: the shaded line has just run; › is next", name=listing.name)
    return message("{name}: no source", name=listing.name)


def _asset(name: str) -> str:
    return markup.minified(__package__, name)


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
