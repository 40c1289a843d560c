import pytest

from lualens.gc.checker import check_heap
from lualens_kernel.recording import Recorder
from oracle import TIERS, use_tier


class Editor:
    """A notebook whose cells have ids, with its heap checked after each run."""

    def __init__(self, mode):
        self.recorder = Recorder()
        self.recorder.run("%diagrams off")
        self.recorder.session.count = 0
        use_tier(self.vm, mode)
        self.vm.heap.stress = mode == "stress"

    @property
    def vm(self):
        return self.recorder.session.vm

    def run(self, cell_id, code):
        transcript = self.recorder.run(code, cell_id=cell_id)
        check_heap(self.vm)
        return transcript

    def quietly(self, cell_id, code):
        """What a cell prints and shows, which must be all that it has to say."""
        transcript = self.run(cell_id, code)
        assert (transcript.stderr, transcript.error) == ("", None)
        return transcript.stdout + (transcript.result or "")

    def value(self, expression):
        return self.quietly(None, f"return {expression}")


@pytest.fixture(params=[*TIERS, "stress"])
def editor(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Editor(request.param)
