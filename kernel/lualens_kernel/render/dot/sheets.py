"""A sheet as DOT, for Graphviz to paint without a layout (`neato -n2`). Its y runs upwards."""

from graphviz import Digraph, nohtml

from lualens_kernel.render.dot.diagrams import label_text
from lualens_kernel.render.player.shapes import (
    STYLES,
    Arrow,
    Box,
    Sheet,
    colors,
    curve,
    layer,
    text_width,
)
from lualens_kernel.render.theme import Palette


def graph_of(sheet: Sheet, palette: Palette) -> Digraph:
    width, height, shapes = sheet
    rgb = colors(palette)

    def place(x: float, y: float, wide: float, high: float) -> dict[str, str]:
        centre = f"{x + wide / 2:g},{height - y - high / 2:g}"
        return {"pos": centre, "width": f"{wide / 72:.4f}", "height": f"{high / 72:.4f}"}

    graph = Digraph("trace")
    graph.attr(layout="nop2", pad="0", notranslate="true", outputorder="nodesfirst")
    graph.attr(
        bb=f"0,0,{width},{height}", viewport=f"{width},{height},1,{width / 2:g},{height / 2:g}"
    )
    graph.attr("node", shape="none", fixedsize="true", margin="0", label="")
    graph.node("page", **place(0, 0, width, height))
    for number, shape in enumerate(sorted(shapes, key=layer)):
        name, color = f"n{number}", rgb[shape.color]
        if isinstance(shape, Arrow):
            points = " ".join(f"{x},{height - y}" for x, y in curve(shape))
            spline = f"e,{shape.to_x},{height - shape.to_y} {points}"
            graph.edge("page", "page", pos=spline, color=color, arrowsize="0.7")
        elif isinstance(shape, Box):
            outline = {"shape": "box", "penwidth": str(shape.border * 2 - 1)}
            paint = outline if shape.border else {"style": "filled"}
            graph.node(name, color=color, **place(*shape[:4]), **paint)
        elif shape.text.strip():  # Graphviz 14 crashes when it frees an empty line of a label
            style = STYLES[shape.style]
            # The text is pushed to one side of a node that is surely larger than it.
            room = 2 * text_width(shape.text, shape.style) + 40
            left = shape.x - room * style.ends_at_x
            graph.node(
                name,
                nohtml(label_text(shape.text) + (r"\r" if style.ends_at_x else r"\l")),
                fontname=style.family + " Bold" * style.is_bold,
                fontsize=str(style.size),
                fontcolor=color,
                **place(left, shape.y - style.size * 1.83, room, style.size * 3),
            )
    return graph
