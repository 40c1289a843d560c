"""A real JupyterLab server on the loopback address, and pages that show its notebooks."""

import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import nbformat

PATIENCE = 120  # seconds

SETTINGS = {
    # Keep every cell in the page, so that tests can find those that are scrolled out of sight.
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "apputils-extension/themes": {"adaptive-theme": True},
}


class LiveLab:
    def __init__(self, browser, home):
        self.root = home / "notebooks"
        self.root.mkdir()
        self.log = home / "server.log"
        self._browser = browser
        self._pages = []
        self._token = secrets.token_hex()
        for name, values in SETTINGS.items():
            path = home / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(values))
        # nbgrader is installed for the tests of grading, and its buttons would crowd the toolbar.
        page_config = home / "config" / "labconfig" / "page_config.json"
        page_config.parent.mkdir(parents=True)
        page_config.write_text(json.dumps({"disabledExtensions": {"@jupyter/nbgrader": True}}))
        self._environment = {
            **os.environ,
            "JUPYTER_CONFIG_DIR": str(home / "config"),
            "JUPYTER_DATA_DIR": str(home / "data"),
            "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
            "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
            "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
            "JUPYTER_TOKEN": self._token,
        }
        options = [
            *(
                "--no-browser",
                "--allow-root",
                "--ip=127.0.0.1",
                "--port=0",
                "--expose-app-in-browser",
            ),
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
        ]
        with self.log.open("w") as log:
            self._server = subprocess.Popen(
                [sys.executable, "-m", "jupyterlab", *options],
                cwd=self.root,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.url = self._wait_for_url(home / "runtime")

    def _wait_for_url(self, runtime):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline and self._server.poll() is None:
            if "is running at" in self.log.read_text():
                return json.loads(next(runtime.glob("jpserver-*.json")).read_text())["url"]
            time.sleep(0.1)
        self.stop()
        raise RuntimeError(f"JupyterLab did not start:\n{self.log.read_text()}")

    def stop(self):
        for page in self._pages:
            page.context.close()
        self._server.terminate()
        self._server.wait(timeout=PATIENCE)

    def open(self, notebook, *, trusted=False, dark=False):
        """A page showing a copy of a notebook file, or a new notebook of these cell sources."""
        number = len(self._pages)
        if isinstance(notebook, Path):
            document = nbformat.read(notebook, as_version=4)
        else:
            document = nbformat.v4.new_notebook(
                cells=[nbformat.v4.new_code_cell(source) for source in notebook],
                metadata={"kernelspec": {"name": "lualens", "display_name": "Lua 5.5 (lualens)"}},
            )
        path = self.root / f"notebook-{number}.ipynb"
        nbformat.write(document, path)
        if trusted:
            sign = "from nbformat.sign import TrustNotebookApp as App; App.launch_instance()"
            subprocess.run([sys.executable, "-c", sign, path], env=self._environment, check=True)
        page = self._browser.new_page(
            viewport={"width": 1280, "height": 1000}, color_scheme="dark" if dark else "light"
        )
        page.set_default_timeout(PATIENCE * 1000)
        self._pages.append(page)
        page.goto(f"{self.url}lab/workspaces/w{number}/tree/{path.name}?token={self._token}")
        page.wait_for_selector(".jp-Notebook .jp-Cell")
        self.wait_until_idle(page)
        return page

    def wait_until_idle(self, page):
        page.wait_for_function(
            """() => {
                const notebook = window.jupyterapp?.shell.currentWidget
                const kernel = notebook?.sessionContext?.session?.kernel
                return kernel?.status === "idle" && kernel.connectionStatus === "connected"
            }"""
        )

    def command(self, page, name):
        """Run one of JupyterLab's commands, and wait for it to finish."""
        page.evaluate("async name => { await window.jupyterapp.commands.execute(name) }", name)

    def run_all(self, page):
        self.command(page, "notebook:run-all-cells")
        self.wait_until_idle(page)
