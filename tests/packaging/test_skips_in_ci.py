import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SKIPPING = {
    "test_call.py": "import pytest\ndef test(): pytest.skip('no program')",
    "test_mark.py": "import pytest\n@pytest.mark.skip\ndef test(): pass",
    "test_module.py": "import pytest\npytest.importorskip('no_such_module')",
}


@pytest.mark.parametrize(("ci", "summary"), [("", "3 skipped"), ("true", "1 failed, 2 errors")])
def test_a_skip_fails_in_ci_only(tmp_path, ci, summary):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    for name, source in SKIPPING.items():
        (tmp_path / name).write_text(source)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--quiet", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env={**os.environ, "CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert summary in done.stdout
