"""A lesson as slides: the question first, then the output, then the answer, a key press each."""

from typing import Any, Final

from nbconvert.exporters import SlidesExporter
from nbconvert.preprocessors import Preprocessor
from nbformat import NotebookNode, v4
from traitlets import Bool

# nbconvert's own scrolling is off by default, and misses the slide on which the page opens.
_STAGING: Final = """\
<style>
.reveal .slides > section > section {
  top: 0 !important; box-sizing: border-box; max-height: 100%; overflow-y: auto;
}
.reveal { --jp-content-font-size1: 18px; --jp-code-font-size: 15px; --jp-cell-prompt-width: 80px; }
</style>
<script>
document.addEventListener("fragmentshown", ({ fragment }) => {
  const folded = fragment.querySelector(".celltag_answer details, .celltag_solution details");
  if (folded) folded.open = true;
  const slide = fragment.closest("section");
  const spare = Math.max(slide.clientHeight - fragment.offsetHeight, 0);
  slide.scrollTo({ top: fragment.offsetTop - spare, behavior: "smooth" });
});
</script>"""


class LessonSlides(Preprocessor):
    """It changes only the slides of a notebook that has a cell tagged `predict`."""

    enabled = Bool(True).tag(config=True)

    def preprocess(
        self, nb: NotebookNode, resources: dict[str, Any]
    ) -> tuple[NotebookNode, dict[str, Any]]:
        is_ours = nb.metadata.get("kernelspec", {}).get("name", "").startswith("lualens")
        if is_ours and isinstance(self.parent, SlidesExporter) and any(map(_is_asked, nb.cells)):
            cover = {"text/plain": nb.metadata.get("lualens", {}).get("cover")}
            nb.cells = [part for cell in nb.cells for part in _parts(cell, cover)]
            if resources.get("should_sanitize_html"):  # That would print the script as text.
                resources["reveal"]["scroll"] = True
            else:
                staging = v4.new_output("display_data", {"text/html": _STAGING})
                nb.cells.insert(1, _outputs_alone([staging], "-"))
            if nb.nbformat_minor < 5:  # Cells had no ids then.
                for cell in nb.cells:
                    cell.pop("id", None)
        return nb, resources


def _is_asked(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and "predict" in cell.metadata.get("tags", [])


def _parts(cell: NotebookNode, cover: dict[str, str | None]) -> list[NotebookNode]:
    if not _is_asked(cell):
        return [cell]
    outputs = [output for output in cell.outputs if output.get("data") != cover]
    cell.outputs = []
    return [cell, _outputs_alone(outputs, "fragment")] if outputs else [cell]


def _outputs_alone(outputs: list[NotebookNode], slide_type: str) -> NotebookNode:
    metadata = {"slideshow": {"slide_type": slide_type}, "transient": {"remove_source": True}}
    cell: NotebookNode = v4.new_code_cell(outputs=outputs, metadata=metadata)
    return cell
