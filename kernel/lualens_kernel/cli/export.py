"""`lualens export`: every picture of a notebook, or the final state of a script, as files.

Pictures are drawn again from the data in their outputs, so any format comes from a saved notebook.
All the files are put in place together, once the last has been made.
"""

import argparse
import contextlib
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from nbformat import NotebookNode

from lualens.dialect import DIALECTS, LUA_55
from lualens.messages import ENGLISH, LANGUAGES, in_language, plural
from lualens_kernel.cli import index_page, notebooks
from lualens_kernel.cli.index_page import Exhibit
from lualens_kernel.errors import UsageError
from lualens_kernel.export import formats
from lualens_kernel.files import check_destination, make_folder, write_files
from lualens_kernel.integrations.kernels import dialect_of
from lualens_kernel.recording import Recorder
from lualens_kernel.render.forms import render_frames
from lualens_kernel.views.picture import Picture, language_of, using_saved_data

_BAR_WIDTH: Final = 20
_INTERRUPTED: Final = 130
_NOTHING_RAN: Final = ("SyntaxError", "UsageError")


def main(argv: list[str]) -> int:
    parser = _parser()
    request = parser.parse_args(argv)
    if request.page and (request.formats or request.transparent or request.scale or request.frames):
        parser.error("--page goes only with --execute, --language, --dark and --lua")
    if request.page and request.language and not request.execute:
        parser.error("--page shows the saved outputs: add --execute to draw them in a language")
    request.formats = list(dict.fromkeys(request.formats or ["svg"]))
    try:
        return _export_page(request) if request.page else _export(request)
    except UsageError as error:
        _report(str(error))
        return 1
    except KeyboardInterrupt:
        _report("interrupted")
        return _INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lualens export",
        description="Write every picture of a notebook to a folder, with an index page. "
        "Given a Lua script, run it and draw its final state.",
    )
    add = parser.add_argument
    add("source", metavar="NOTEBOOK|SCRIPT", type=Path, help="a .ipynb or .lua file")
    where = parser.add_mutually_exclusive_group(required=True).add_argument
    where("--out", metavar="DIR", type=Path, help="made if it is missing")
    where("--page", metavar="FILE", type=Path, help="write the whole notebook as one HTML page")
    add(
        "--format",
        dest="formats",
        action="append",
        type=str.lower,
        choices=formats.FORMATS,
        help="svg unless given; repeat it for several",
    )
    add("--execute", action="store_true", help="run the notebook, and ignore its saved outputs")
    add("--dark", action="store_true", help="use the dark palette")
    add("--transparent", action="store_true", help="leave out the background")
    add("--scale", metavar="N", type=float, help="of a PNG (default 2) or a GIF (default 1)")
    add("--frames", action="store_true", help="write a file for each step of a trace")
    add("--language", choices=LANGUAGES, help="of the pictures (default: as they were shown)")
    add("--lua", choices=DIALECTS, help="the version to run (default: the notebook's, or 5.5)")
    return parser


def _report(text: str) -> None:
    print(f"lualens export: {text}", file=sys.stderr)


def _export(request: argparse.Namespace) -> int:
    source: Path = request.source
    options = formats.Options(request.dark, request.transparent, request.scale)
    kind = source.suffix.lower()
    if kind not in (".ipynb", ".lua"):
        raise UsageError(f"{source} is neither a notebook (.ipynb) nor a Lua script (.lua)")
    exhibits, problems = (_from_script if kind == ".lua" else _from_notebook)(request)
    make_folder(request.out)
    index = index_page.index_path(source, request.out)
    written: dict[int, list[Path]] = {}
    images: dict[int, str] = {}
    words: dict[int, str] = {}

    def files() -> Iterator[tuple[Path, bytes]]:
        for position, stem in enumerate(index_page.file_stems(source, exhibits)):
            exhibit = exhibits[position]
            try:
                language = request.language or language_of(exhibit.output)
                with using_saved_data(), in_language(language):
                    picture = Picture.from_output(exhibit.output)
                    words[position] = formats.render(picture, "txt").decode()
                    for ending, data in _renderings(picture, exhibit, request, options):
                        path = request.out / f"{stem}{ending}"
                        written.setdefault(position, []).append(path)
                        if position not in images and (image := index_page.embedded(path, data)):
                            images[position] = image
                        yield path, data
            except UsageError as error:
                problems.append(f"{exhibit.place}: {error}")
        if written:
            with in_language(request.language or language_of(exhibits[-1].output)):
                page = index_page.index_page(
                    source, exhibits, written, images, words, options.palette
                )
            yield index, page.encode()

    paths = write_files(files())
    for problem in problems:
        _report(problem)
    if not written:
        raise UsageError(f"no picture of {source} could be written")
    pictures = plural("{count} picture", "{count} pictures", len(written))
    count = plural("{count} file", "{count} files", len(paths) - 1)
    print(f"Wrote {pictures} as {count}, listed in {index}")
    return 1 if problems else 0


def _export_page(request: argparse.Namespace) -> int:
    from lualens_kernel.integrations.exporters import whole_page

    source, page = request.source, request.page
    if source.suffix.lower() != ".ipynb":
        raise UsageError(f"--page is for a notebook (.ipynb), and {source} is not one")
    if page.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--page needs a name that ends in .html, and {page} does not")
    notebook = notebooks.read_notebook(source)
    make_folder(page.parent)
    check_destination(page)
    problems = _execute(notebook, request) if request.execute else []
    write_files([(page, whole_page(notebook, source, request.dark).encode())])
    for problem in problems:
        _report(problem)
    print(f"Wrote {source} as {page}")
    return 1 if problems else 0


def _renderings(
    picture: Picture, exhibit: Exhibit, request: argparse.Namespace, options: formats.Options
) -> Iterator[tuple[str, bytes]]:
    """The end of each file's name, and its content."""
    for name in request.formats:
        if name not in formats.formats_of(picture):
            _report(f"{exhibit.place}: skipped, as the {picture.view} view has no .{name} form")
        elif request.frames and picture.view == "trace" and name in formats.DRAWN_FORMATS:
            for number, data in render_frames(picture.drawing, name, options):
                yield f"-{number}.{name}", data
        else:
            yield f".{name}", formats.render(picture, name, options)


def _from_notebook(request: argparse.Namespace) -> tuple[list[Exhibit], list[str]]:
    """The pictures, and the errors of the cells that were run."""
    notebook = notebooks.read_notebook(request.source)
    problems = _execute(notebook, request) if request.execute else []
    exhibits = list(index_page.exhibits_of(notebook))
    if exhibits:
        return exhibits, problems
    for problem in problems:
        _report(problem)
    if request.execute:
        reason = "running it drew none. Add %upvalues, %open or %gc to a cell"
    else:
        reason = "none is among its saved outputs. Add --execute to run it"
    raise UsageError(f"{request.source} has no pictures: {reason}")


def _execute(notebook: NotebookNode, request: argparse.Namespace) -> list[str]:
    """In the notebook's own folder, as Jupyter would."""
    dialect = dialect_of(notebook)
    make_folder(request.out or request.page.parent)
    recorder = Recorder(DIALECTS.get(request.lua, dialect))
    recorder.session.language = request.language or ENGLISH
    total = len(notebooks.code_cells(notebook))
    with contextlib.chdir(request.source.parent), contextlib.closing(recorder.session):
        _show_progress(0, total)
        for done, _ in enumerate(notebooks.run_cells(notebook, recorder), 1):
            _show_progress(done, total)
    return [
        f"cell {number} failed: {output.evalue}"
        for number, cell in enumerate(notebook.cells, 1)
        if cell.cell_type == "code" and "raises-exception" not in cell.metadata.get("tags", [])
        for output in cell.outputs
        if output.output_type == "error"
    ]


def _show_progress(done: int, total: int) -> None:
    """A terminal has one line, drawn again and again. A log gets a line for each fifth."""
    if total == 0:
        return
    bar = f"Running [{'#' * (_BAR_WIDTH * done // total):<{_BAR_WIDTH}}] {done}/{total} cells"
    if sys.stderr.isatty():
        print(f"\r{bar}", end="\n" if done == total else "", file=sys.stderr, flush=True)
    elif 5 * done // total != 5 * (done - 1) // total:
        print(bar, file=sys.stderr, flush=True)


def _from_script(request: argparse.Namespace) -> tuple[list[Exhibit], list[str]]:
    """What the script draws itself, then the three main views, with its top-level locals alive."""
    source: Path = request.source
    recorder = Recorder(DIALECTS.get(request.lua, LUA_55))
    try:
        source.open("rb").close()
    except OSError as error:
        raise UsageError(f"cannot read {source}: {error.strerror}") from None
    make_folder(request.out)
    with contextlib.closing(recorder.session):
        transcript = recorder.run(f"%%upvalues\n%%open\n%%gc\n%run {shlex.quote(str(source))}")
        if recorder.session.interrupted:
            raise KeyboardInterrupt
    sys.stdout.write(transcript.stdout)
    sys.stderr.write(transcript.stderr)
    failure = transcript.error
    if failure and failure.name in _NOTHING_RAN:
        raise UsageError(failure.text)
    outputs = notebooks.outputs_of(transcript)
    exhibits = [Exhibit(one, source.name, "") for one in outputs if notebooks.is_picture(one)]
    return exhibits, [f"the script failed: {failure.text}"] if failure else []
