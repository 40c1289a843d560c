"""Our notebooks in nbconvert, which is also what JupyterLab's "Save and Export" runs.

nbconvert has entry points for exporters but none for preprocessors. Its command and JupyterLab both
load every exporter when they start, so importing this module is what puts `StillOutputs` in front
of the HTML, Markdown and slides exporters, and `LessonSlides` after it. They touch no output but
ours, and import the rest of lualens only on meeting one.
"""

import threading
from pathlib import Path
from typing import Any, Final

from nbconvert.exporters import Exporter, HTMLExporter, MarkdownExporter, SlidesExporter
from nbconvert.preprocessors import Preprocessor
from nbformat import NotebookNode, ValidationError
from nbformat.validator import normalize
from traitlets import Bool

from lualens_kernel.errors import UsageError
from lualens_kernel.integrations.slides import LessonSlides

Resources = dict[str, Any]

_VALUE: Final = '<div class="lualens-value '
_SVG_AS_HTML: Final = '<img src="data:image/svg+xml;base64,'
_DRAWING: Final = threading.Lock()  # A server exports on several threads.


class StillOutputs(Preprocessor):
    """Where our HTML cannot be used, a picture becomes an SVG image and a result its text.

    Sanitizing prints an `img` or a `script` as text, and Markdown has no use for a script.
    """

    enabled = Bool(True).tag(config=True)

    def preprocess_cell(
        self, cell: NotebookNode, resources: Resources, index: int
    ) -> tuple[NotebookNode, Resources]:
        if isinstance(self.parent, MarkdownExporter) or resources.get("should_sanitize_html"):
            for output in cell.get("outputs", []):
                self._make_still(output)
        return cell, resources

    def _make_still(self, output: NotebookNode) -> None:
        data = output.get("data", {})
        html = data.get("text/html", "")
        if "lualens" in output.get("metadata", {}):
            from lualens_kernel.export.formats import render_saved

            try:
                with _DRAWING:
                    data["image/svg+xml"] = render_saved(output, "svg").decode()
                data.pop("image/png", None)
            except UsageError as error:
                self.log.warning("A picture is exported as a PNG or in words: %s", error)
            data.pop("text/html", None)
        elif html.startswith(_VALUE) or (html.startswith(_SVG_AS_HTML) and "image/svg+xml" in data):
            del data["text/html"]


for _exporter in HTMLExporter, MarkdownExporter, SlidesExporter:
    # The name by which traitlets finds the default of `default_preprocessors`.
    _exporter._default_preprocessors_default = lambda self: [  # type: ignore[union-attr]
        StillOutputs,
        *Exporter.default_preprocessors.default(),
        LessonSlides,
    ]


class ScriptExporter(Exporter):
    """`--to lua`, and `--to script` for a notebook in Lua."""

    export_from_notebook = "Lua"
    output_mimetype = "text/x-lua"

    def _file_extension_default(self) -> str:
        return ".lua"

    def from_notebook_node(  # type: ignore[override]
        self, nb: NotebookNode, resources: Resources | None = None, **options: Any
    ) -> tuple[str, Resources]:
        from lualens_kernel.integrations.script import as_script

        notebook, resources = super().from_notebook_node(nb, resources, **options)
        return as_script(notebook), resources


def whole_page(notebook: NotebookNode, source: Path, dark: bool) -> str:
    """The notebook as one HTML page, with its players and trees."""
    exporter = HTMLExporter(theme="dark" if dark else "light", embed_images=True)
    # Our outputs need no require.js, and a page that waits for it shows nothing meanwhile.
    exporter.require_js_url = "data:,"
    resources = {"metadata": {"name": source.stem, "path": str(source.parent)}}
    try:
        return exporter.from_notebook_node(
            normalize(notebook, strip_invalid_metadata=True)[1], resources
        )[0]
    except ValidationError as error:
        raise UsageError(f"{source} is a damaged notebook: {error.message}") from None
