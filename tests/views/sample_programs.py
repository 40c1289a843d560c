"""The notebooks of programs.lua, and readings of the pictures that cells draw."""

import base64
import re
from pathlib import Path
from xml.etree import ElementTree

from lualens_kernel.render.cards import PLACING
from lualens_kernel.render.forms import in_words
from lualens_kernel.views.picture import Picture

_TEXT = Path(__file__).with_name("programs.lua").read_text(encoding="utf-8")
PROGRAMS = {
    name: cells.split("--- cell\n")
    for name, _, cells in (part.partition("\n") for part in _TEXT.split("--- program ")[1:])
}


def diagram_of(transcript, view=None):
    """The last diagram of that view, read back from the output's metadata."""
    assert transcript.error is None, transcript.error
    pictures = map(Picture.from_output, transcript.pictures)
    return [picture.drawing for picture in pictures if view in (None, picture.view)][-1]


def words_of(transcript):
    """Of the last picture, even if it is behind a line."""
    return in_words(diagram_of(transcript))


def card(diagram, title):
    [found] = [one for one in diagram.cards if one.title == title]
    return found


def targets(diagram, source):
    cards = {one.key: one for one in diagram.cards}
    arrows = [one for one in diagram.arrows if one.style not in ("prototype", *PLACING)]
    return [cards[one.target] for one in arrows if one.source == source.key]


def svg_of(output):
    """Parsing it shows that it is valid XML."""
    encoded = re.search(r'src="data:image/svg\+xml;base64,([^"]*)"', output["data"]["text/html"])
    return ElementTree.fromstring(base64.b64decode(encoded[1]))


def svg_text(svg):
    texts = svg.iter("{http://www.w3.org/2000/svg}text")
    return "\n".join(one.text or "" for one in texts).replace("\xa0", " ")
