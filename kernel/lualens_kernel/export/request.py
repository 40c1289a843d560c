"""`%export FILE [VIEW] [OPTION...]`."""

from dataclasses import dataclass, replace
from os.path import expanduser
from pathlib import Path
from typing import Final

from lualens.messages import in_language, message
from lualens.observe.json_form import as_document
from lualens.observe.observer import Observer
from lualens_kernel.errors import UsageError, known_language
from lualens_kernel.export import formats
from lualens_kernel.files import check_destination, write_files
from lualens_kernel.render.forms import render_frames
from lualens_kernel.render.theme import size_text
from lualens_kernel.session.session import Session
from lualens_kernel.views.picture import Picture
from lualens_kernel.views.registry import VIEWS, Request, main_views

_HEAP_SNAPSHOT: Final = "heapsnapshot"  # only a running machine has this form
_FORMATS: Final = (*formats.FORMATS, _HEAP_SNAPSHOT)
_FORMATS_OF_OPTION: Final = {
    "dark": (*formats.DRAWN_FORMATS, "html", "gif"),
    "transparent": formats.DRAWN_FORMATS,
    "scale": ("png", "gif"),
    "step": formats.DRAWN_FORMATS,
    "frames": formats.DRAWN_FORMATS,
    "language": _FORMATS,
}


@dataclass
class _Request:
    path: Path
    format_name: str
    view: str | None = None
    options: formats.Options = formats.PLAIN
    frames: bool = False
    language: str | None = None


def export(session: Session, arguments: str) -> None:
    request = _read(session.split_words(arguments))
    with in_language(request.language or session.language):
        _export(session, request)


def _export(session: Session, request: _Request) -> None:
    path, format_name, options = request.path, request.format_name, request.options
    check_destination(path)
    follows_profile = next(reversed(session.pictures.last), "") == "profile"
    if format_name == "folded" or (format_name == "json" and follows_profile):
        request.view = request.view or "profile"
    if format_name == _HEAP_SNAPSHOT:
        from lualens_kernel.export.heap_snapshot import heap_snapshot

        if request.view not in (None, "heap"):
            raise UsageError(f"a .{_HEAP_SNAPSHOT} file is of the heap as it is now, not of a view")
        data, what = heap_snapshot(session.vm), message("the reachable heap")
    elif format_name == "json" and request.view in (None, *main_views()):
        data = formats.json_bytes(as_document(Observer(session.vm).observe(whole=True).snapshot))
        what = message("the snapshot")
    else:
        picture = _picture(session, request.view)
        what = message("the {view} view", view=picture.view)
        if request.frames:
            frames = render_frames(picture.drawing, format_name, options)
            paths = write_files((path.with_stem(f"{path.stem}-{n}"), data) for n, data in frames)
            session.say(
                message(
                    "Wrote {count:,} frames, {first} to {last}.",
                    count=len(paths),
                    first=paths[0],
                    last=paths[-1],
                )
            )
            return
        if options.step is not None and picture.view != "trace":
            raise UsageError(message("step= is for a trace, and this is {what}", what=what))
        data = formats.render(picture, format_name, options)
    write_files([(path, data)])
    session.say(
        message("Wrote {what} to {path} ({size}).", what=what, path=path, size=size_text(len(data)))
    )


def _picture(session: Session, view: str | None) -> Picture:
    if view is not None and view in main_views():
        return Picture.of(view, session.pictures.look(view, Request()))
    last = session.pictures.last
    picture = last.get(view or next(reversed(last), ""))
    if picture is None and view is None:
        raise UsageError("nothing has been drawn yet: name a view, as in %export heap.svg gc")
    if picture is None:
        raise UsageError(f"no {view} view has been drawn yet, so there is none to export")
    return picture.redrawn()


def _read(words: list[str]) -> _Request:
    if not words:
        raise UsageError("%export needs a file name, as in %export counter.svg")
    path = Path(expanduser(words[0]))
    request = _Request(path, path.suffix.lower().removeprefix("."))
    if request.format_name not in _FORMATS:
        problem = f"{path.suffix} is not a format" if path.suffix else f"{path} has no extension"
        raise UsageError(f"{problem}: use one of {', '.join(f'.{one}' for one in _FORMATS)}")
    rest = iter(words[1:])
    for word in rest:
        if word == "--language":
            word += f"={next(rest, '')}"
        name, _, value = word.removeprefix("--").partition("=")
        if word in VIEWS and request.view is None:
            request.view = word
        elif name not in _FORMATS_OF_OPTION or (
            value and name not in ("scale", "step", "language")
        ):
            raise UsageError(
                f"%export does not know '{word[:40]}'. After the file it takes one view "
                f"({', '.join(VIEWS)}), and dark, transparent, scale=N, step=N, frames or "
                "language=CODE. "
                "Put a file name with spaces in quotes"
            )
        elif request.format_name not in _FORMATS_OF_OPTION[name]:
            raise UsageError(f"{name} does not apply to a .{request.format_name} file")
        else:
            _set_option(request, name, value)
    if request.frames and request.options.step is not None:
        raise UsageError("choose either frames, for every step, or step=N for one")
    return request


def _set_option(request: _Request, name: str, value: str) -> None:
    options = request.options
    try:
        if name == "scale":
            options = replace(options, scale=float(value))
        elif name == "step":
            options = replace(options, step=int(value))
    except ValueError:
        raise UsageError(f"{name} needs a number, as in {name}=3") from None
    if name == "language":
        request.language = known_language(value)
    request.frames |= name == "frames"
    request.options = replace(
        options,
        dark=options.dark or name == "dark",
        transparent=options.transparent or name == "transparent",
    )
