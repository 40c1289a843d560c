"""Pictures for a terminal.

`jupyter console` hands every PNG to an image viewer in place of printing its words, and it ignores
updates. So a client that may be that console gets the words, and then the whole picture as an
update of them. A client that was mistaken for it applies the update, and loses nothing.
"""

import os

from lualens_kernel.session.output import Content


def messages_for(request: Content, kind: str, content: Content) -> list[tuple[str, Content]]:
    """What to send for one output of the cell that `request` runs."""
    is_picture = kind == "display_data" and "lualens" in content["metadata"]
    if not (is_picture and "image/png" in content["data"] and _may_be_a_terminal(request)):
        return [(kind, content)]
    transient = content.get("transient") or {"display_id": os.urandom(16).hex()}
    words = {"data": {"text/plain": content["data"]["text/plain"]}, "metadata": {}}
    return [
        ("display_data", {**words, "transient": transient}),
        ("update_display_data", {**content, "transient": transient}),
    ]


def _may_be_a_terminal(request: Content) -> bool:
    """A notebook names its cell, and a batch run has nobody to ask for input."""
    return "cellId" not in request["metadata"] and bool(request["content"].get("allow_stdin"))
