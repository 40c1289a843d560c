"""Fixtures for every folder. Each imports what it needs, so the language tests load no Jupyter."""

import os
import shutil
import tempfile

import pytest

# Before anything imports lualens, here or in a process that a test starts.
_CACHE_FOLDER = tempfile.TemporaryDirectory(prefix="lualens-cache-")
os.environ["LUALENS_CACHE"] = _CACHE_FOLDER.name


def pytest_unconfigure():
    _CACHE_FOLDER.cleanup()


def _fail_a_skip_in_ci(report):
    """CI installs all that the tests need, so a skip there is a test that nobody runs."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped in CI. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """The cache of this process, emptied. Its folder is not there yet."""
    from lualens.cache import CACHE

    monkeypatch.setattr(CACHE, "folder", str(tmp_path / "my caché" / "lualens"))
    monkeypatch.setattr(CACHE, "_room", 0)
    return CACHE


@pytest.fixture
def cells():
    """A fresh notebook in this process: `cells.run(code)` gives a Transcript."""
    from lualens_kernel.recording import Recorder

    return Recorder()


@pytest.fixture(scope="session")
def jupyter_path(tmp_path_factory):
    """Make the kernel names resolve to this checkout, and keep Jupyter out of the user's home."""
    from lualens_kernel.cli.install import register

    prefix = tmp_path_factory.mktemp("jupyter")
    register(prefix=str(prefix))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PATH", str(prefix / "share" / "jupyter"))
        patch.setenv("JUPYTER_RUNTIME_DIR", str(prefix / "runtime"))
        patch.setenv("IPYTHONDIR", str(prefix / "ipython"))
        yield prefix / "share" / "jupyter"


@pytest.fixture(scope="module")
def kernel(jupyter_path, tmp_path_factory):
    """A real kernel, shared by a file's tests, that runs in the folder `kernel.folder`."""
    from live_kernel import LiveKernel

    live = LiveKernel(tmp_path_factory.mktemp("kernel"))
    yield live
    live.stop()


@pytest.fixture(scope="module")
def browser():
    """Chromium. Playwright occupies the thread's event loop, so it is stopped after each file."""
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if program is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        yield chromium
        chromium.close()


@pytest.fixture(scope="module")
def lab(browser, jupyter_path, tmp_path_factory):
    from live_lab import LiveLab

    live = LiveLab(browser, tmp_path_factory.mktemp("lab"))
    yield live
    live.stop()
