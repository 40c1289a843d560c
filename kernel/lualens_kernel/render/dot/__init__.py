"""Writing DOT, with the `graphviz` package. With `engine`, this is all that knows Graphviz."""

from lualens_kernel.render.cards import Diagram
from lualens_kernel.render.dot import diagrams, placed, sheets
from lualens_kernel.render.player.shapes import Sheet
from lualens_kernel.render.theme import LIGHT, Palette


def to_dot(still: Diagram | Sheet, palette: Palette = LIGHT, *, transparent: bool = False) -> str:
    if isinstance(still, Sheet):
        graph = sheets.graph_of(still, palette)
    elif still.is_placed:
        graph = placed.graph_of(still, palette)
    else:
        graph = diagrams.graph_of(still, palette)
    graph.graph_attr["bgcolor"] = "transparent" if transparent else palette.paper
    source: str = graph.source
    return source
