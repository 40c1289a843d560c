"""Running a cell under the recorder."""

from lualens.observe.trace.events import Recording
from lualens.observe.trace.recorder import Recorder
from lualens.observe.values import shorten
from lualens.scalars import from_text
from lualens_kernel.session.session import Body


def record(body: Body, budget: int) -> Recording:
    session = body.session
    recorder = Recorder(session.vm, body.chunk_name, from_text(body.source), budget)
    session.output.taps.append(recorder.wrote)
    try:
        recorder.begin()
        has_finished = body.run()
    finally:
        recorder.stop()
        session.output.taps.remove(recorder.wrote)
    failure = session.failure.value if session.failure else "os.exit"
    return recorder.finish("" if has_finished else shorten(failure, 200) or "error")
