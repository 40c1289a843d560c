"""Reading a notebook file, and running its cells in this process.

Running needs no Jupyter server and no registered kernel: a `Recorder` takes each cell's messages,
and they are folded into outputs as a front end would fold them.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NotRequired, Required, TypeAlias, TypedDict

import msgspec
import nbformat
from nbformat import NotebookNode

from lualens_kernel.errors import UsageError
from lualens_kernel.recording import Recorder, Transcript

# The parts of a notebook that we or nbformat read. Editors add keys that the full schema refuses.
_Text: TypeAlias = str | list[str]
_Forms = TypedDict("_Forms", {"text/plain": _Text, "text/html": _Text}, total=False)


class _Output(TypedDict, total=False):
    output_type: Required[str]
    data: _Forms
    metadata: dict[str, Any]
    text: _Text


class _CellMetadata(TypedDict, total=False):
    tags: list[str]


class _Cell(TypedDict):
    cell_type: str
    source: _Text
    metadata: _CellMetadata
    attachments: NotRequired[dict[str, dict[str, Any]]]
    outputs: NotRequired[list[_Output]]


class _Metadata(TypedDict, total=False):
    kernelspec: dict[str, Any]


class _Notebook(TypedDict):
    metadata: _Metadata
    cells: list[_Cell]


def read_notebook(path: Path) -> NotebookNode:
    try:
        document = _read_json(path)
        if not isinstance(document, dict) or document.get("nbformat") != 4:
            raise UsageError(f"{path} is not a notebook of format 4")
        msgspec.convert(document, _Notebook)
        notebook: NotebookNode = nbformat.v4.to_notebook_json(document)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except msgspec.ValidationError as error:
        raise UsageError(f"{path} is a damaged notebook: {error}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not a notebook: its JSON is damaged ({error})") from None
    for cell in code_cells(notebook):
        cell.setdefault("outputs", [])
    return notebook


def _read_json(path: Path) -> Any:
    """JSON can spell half of a surrogate pair, which no file can hold. That becomes a "?"."""
    text = json.dumps(json.loads(path.read_bytes()), ensure_ascii=False)
    return json.loads(text.encode(errors="replace"))


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def run_cells(notebook: NotebookNode, recorder: Recorder) -> Iterator[NotebookNode]:
    """Run the code cells in order, and yield each with its new outputs. A failure stops nothing."""
    for position, cell in enumerate(code_cells(notebook)):
        cell.outputs, cell.execution_count = [], None
        if cell.source.strip():
            # A file's own ids may be missing, or repeated by a merge.
            cell.outputs = outputs_of(recorder.run(cell.source, cell_id=str(position)))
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
