"""What the pictures of a notebook are called as files, and the page that lists them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final, NamedTuple
from urllib.parse import quote

from nbformat import NotebookNode

from lualens import messages
from lualens.messages import message
from lualens_kernel.cli.notebooks import is_picture
from lualens_kernel.render.markup import in_base64
from lualens_kernel.render.theme import SANS, Palette, escape

_HEADING: Final = re.compile(r"^#{1,6} +(.+)", re.MULTILINE)
_FENCED_CODE: Final = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
_IMAGES: Final = {".svg": "image/svg+xml", ".png": "image/png", ".gif": "image/gif"}
_LONGEST_PART: Final = 60  # bytes of a name, which file systems limit to 255 in all


class Exhibit(NamedTuple):
    """A picture, and where it was found."""

    output: NotebookNode
    origin: int | str  # a cell, counting every cell from 1, or a script's name
    heading: str  # the nearest one above it

    @property
    def place(self) -> str:
        origin = self.origin
        return origin if isinstance(origin, str) else message("cell {number}", number=origin)

    @property
    def view(self) -> str:
        saved = self.output.metadata["lualens"]
        return str(saved.get("view", "picture")) if isinstance(saved, dict) else "picture"


def exhibits_of(notebook: NotebookNode) -> Iterator[Exhibit]:
    heading = ""
    for number, cell in enumerate(notebook.cells, 1):
        if cell.cell_type == "markdown":
            headings = _HEADING.findall(_FENCED_CODE.sub("", cell.source))
            heading = headings[-1].replace("`", "").strip() if headings else heading
        elif cell.cell_type == "code":
            for output in filter(is_picture, cell.outputs):
                yield Exhibit(output, number, heading)


def file_stems(source: Path, exhibits: Sequence[Exhibit]) -> list[str]:
    """Such as `counters-03-the-open-list-upvalues`. They sort in the order of the notebook."""
    digits = max(len(str(len(exhibits))), 2)
    return [
        _joined(source.stem, f"{number:0{digits}}", one.heading.lstrip("0123456789."), one.view)
        for number, one in enumerate(exhibits, 1)
    ]


def _joined(*parts: str) -> str:
    """Only letters and digits get into a name, so no text in a notebook can choose a folder."""
    words = ("-".join(re.findall(r"[^\W_]+", part.lower())) for part in parts)
    shortened = (word.encode()[:_LONGEST_PART].decode(errors="ignore") for word in words)
    return "-".join(word.strip("-") for word in shortened if word)


def _signature(source: Path) -> str:
    return f'<meta name="generator" content="lualens export {escape(source.name)}">'


def index_path(source: Path, folder: Path) -> Path:
    """`index.html`, unless that is someone's own page or the index of another notebook."""
    path = folder / "index.html"
    try:
        is_ours = not path.exists() or _signature(source).encode() in path.read_bytes()
    except OSError:
        is_ours = False
    return path if is_ours else folder / f"{_joined(source.stem, 'index')}.html"


def index_page(
    source: Path,
    exhibits: Sequence[Exhibit],
    files: Mapping[int, Sequence[Path]],
    images: Mapping[int, str],
    words: Mapping[int, str],
    palette: Palette,
) -> str:
    """By position, `files` has what was written, and `images` and `words` what to show."""
    title = escape(message("Pictures of {file}", file=source.name))
    figures = "".join(
        _figure(exhibits[at], paths, images.get(at), words[at]) for at, paths in files.items()
    )
    return (
        f'<!DOCTYPE html>\n<html lang="{messages.language}">\n<meta charset="utf-8">\n'
        f"{_signature(source)}\n"
        f'<meta name="viewport" content="width=device-width,initial-scale=1">\n'
        f"<title>{title}</title>\n"
        f"<style>body{{font-family:{SANS};max-width:60em;margin:2em auto;padding:0 1em;"
        f"background:{palette.paper};color:{palette.ink}}}a{{color:inherit}}"
        f"img{{max-width:100%}}pre{{white-space:pre-wrap}}h2{{font-size:1.1em;margin-top:2em}}"
        f"</style>\n<h1>{title}</h1>\n{figures}</html>\n"
    )


def embedded(path: Path, data: bytes) -> str | None:
    """An image as a URL. JupyterLab's viewer cannot load a file that lies beside the page."""
    media_type = _IMAGES.get(path.suffix)
    return media_type and f"data:{media_type};base64,{in_base64(data)}"


def _figure(exhibit: Exhibit, paths: Sequence[Path], image: str | None, text: str) -> str:
    view = message("{name} view", name=exhibit.view)
    caption = ", ".join(filter(None, [exhibit.heading, exhibit.place, view]))
    words = text.splitlines() or [""]
    if image:
        shown = f'<img src="{image}" alt="{escape(words[0])}">'
    else:
        shown = "<pre>" + "\n".join(map(escape, words)) + "</pre>"
    links = "<br>".join(f'<a href="{quote(path.name)}">{escape(path.name)}</a>' for path in paths)
    return f"<h2>{escape(caption)}</h2>\n<p>{links}</p>\n{shown}\n"
