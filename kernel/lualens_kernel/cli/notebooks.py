"""Reading a notebook file, and running its cells in this process.

Running needs no Jupyter server and no registered kernel: a `Recorder` takes each cell's messages,
and they are folded into outputs as a front end would fold them.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from lualens.dialect import DIALECTS, LUA_55, Dialect
from lualens_kernel.errors import UsageError
from lualens_kernel.recording import Recorder, Transcript


def read_notebook(path: Path) -> NotebookNode:
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not a notebook: its JSON is damaged ({error})") from None
    if not isinstance(document, dict) or document.get("nbformat") != 4:
        raise UsageError(f"{path} is not a notebook of format 4")
    if not _has_notebook_shape(document):
        raise UsageError(f"{path} is not a notebook: its cells or its metadata are damaged")
    notebook: NotebookNode = nbformat.v4.to_notebook_json(document)
    return notebook


def _has_notebook_shape(document: dict[str, Any]) -> bool:
    """Only what is read here. Editors add keys that the full schema would refuse."""

    def is_text(value: object) -> bool:
        return all(isinstance(one, str) for one in (value if isinstance(value, list) else [value]))

    def is_output(output: Any) -> bool:
        parts = output.get("data", {}), output.get("metadata", {})
        return all(isinstance(part, dict) for part in parts) and is_text(output.get("text", ""))

    try:
        return isinstance(document["metadata"].get("kernelspec", {}), dict) and all(
            isinstance(cell["cell_type"], str)
            and is_text(cell["source"])
            and isinstance(cell["metadata"].get("tags", []), list)
            and all(map(is_output, cell["outputs"] if cell["cell_type"] == "code" else []))
            for cell in document["cells"]
        )
    except (KeyError, TypeError, AttributeError):
        return False


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def dialect_of(notebook: NotebookNode) -> Dialect:
    kernel = notebook.metadata.get("kernelspec", {})
    if str(kernel.get("language", "lua")).lower() != "lua":
        raise UsageError(f"this notebook is written in {kernel['language']}, not in Lua")
    return DIALECTS.get(str(kernel.get("name")).removeprefix("lualens-"), LUA_55)


def run_cells(notebook: NotebookNode, recorder: Recorder) -> Iterator[NotebookNode]:
    """Run the code cells in order, and yield each with its new outputs. A failure stops nothing."""
    for cell in code_cells(notebook):
        cell.outputs, cell.execution_count = [], None
        if cell.source.strip():
            cell.outputs = outputs_of(recorder.run(cell.source))
            cell.execution_count = recorder.session.count
        if recorder.session.interrupted:
            raise KeyboardInterrupt
        yield cell


def outputs_of(transcript: Transcript) -> list[NotebookNode]:
    """What is left on the screen after a cell's messages."""
    outputs: list[NotebookNode] = []
    updatable: dict[str, NotebookNode] = {}
    clears_at_next = False
    for kind, content in transcript.messages:
        fields = {key: value for key, value in content.items() if key != "transient"}
        display_id = content.get("transient", {}).get("display_id")
        if kind == "update_display_data":
            if display_id in updatable:
                updatable[display_id].update(fields)
            continue
        if clears_at_next or (kind == "clear_output" and not content["wait"]):
            outputs = []
        clears_at_next = kind == "clear_output" and content["wait"]
        if kind == "stream" and outputs and outputs[-1].get("name") == content["name"]:
            outputs[-1].text += content["text"]
        elif kind != "clear_output":
            outputs.append(nbformat.from_dict({"output_type": kind, **fields}))
            if display_id is not None:
                updatable[display_id] = outputs[-1]
    return outputs


def is_picture(output: NotebookNode) -> bool:
    return "lualens" in output.get("metadata", {})
