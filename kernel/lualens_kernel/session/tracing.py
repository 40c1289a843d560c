"""Running a cell under the recorder."""

from lualens.observe.trace.events import Recording
from lualens.observe.trace.recorder import Recorder
from lualens.observe.trace.steps import Options
from lualens.observe.values import shorten
from lualens.scalars import from_text
from lualens_kernel.session.session import Body


def record(body: Body, options: Options) -> Recording:
    session = body.session
    source = from_text("\n" * (body.first_line - 1) + body.text)
    recorder = Recorder(session.vm, body.chunk_name, source, options, lambda: session.magic_line)
    session.output.taps.append(recorder.wrote)
    try:
        recorder.begin()
        has_finished = body.run()
    finally:
        recorder.stop()
        session.output.taps.remove(recorder.wrote)
    failure = session.failure.value if session.failure else "os.exit"
    return recorder.finish("" if has_finished else shorten(failure, 200) or "error")
