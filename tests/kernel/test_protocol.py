"""Jupyter's protocol, through real kernels."""

import subprocess
import sys
from urllib.request import urlopen
from xml.etree import ElementTree

import jupyter_kernel_test
import nbclient
import nbformat
import pytest
from PIL import Image

from live_kernel import PATIENCE, LiveKernel


@pytest.mark.usefixtures("jupyter_path")
class TestConformance(jupyter_kernel_test.KernelTests):
    kernel_name = "lualens"
    language_name = "lua"
    file_extension = ".lua"
    code_hello_world = "print('hello, world')"
    code_stderr = "io.stderr:write('oops');"
    completion_samples = ({"text": "pri", "matches": {"print"}},)
    complete_code_samples = ("1", "print('x')", "local function f() end")
    incomplete_code_samples = ("print(", "if x then", "s = [[")
    invalid_code_samples = ("x = = 1", "end")
    code_page_something = "print?"
    code_generate_error = "error('oops')"
    code_execute_result = (
        {"code": "6*7", "result": "42"},
        {"code": "{1, x = 'y'}", "result": '{1, x = "y"}'},
    )
    code_display_data = ({"code": "require('lualens').html('<b>x</b>')", "mime": "text/html"},)
    code_history_pattern = "6?7"
    supported_history_operations = ("tail", "range", "search")
    code_inspect_sample = "string.rep"
    code_clear_output = "require('lualens').clear()"


@pytest.mark.usefixtures("jupyter_path")
class TestWelcome(jupyter_kernel_test.IopubWelcomeTests):
    kernel_name = "lualens"
    support_iopub_welcome = True


def test_a_debugger_is_offered_and_no_subshells(kernel):
    assert kernel.ask("kernel_info")["supported_features"] == ["debugger"]


def test_a_silent_cell_runs_and_shows_nothing(kernel):
    kernel.run("1")
    count = kernel.reply["execution_count"]
    out = kernel.run("local quiet = 5; function get() return quiet end print(1); 2", silent=True)
    assert (out.messages, kernel.reply["execution_count"]) == ([], count)
    assert kernel.run("quiet").result == "5"


def test_user_expressions(kernel):
    kernel.run("local n = 2", user_expressions={"good": "{n * 2}", "bad": "n()", "worse": "n n"})
    answers = kernel.reply["user_expressions"]
    assert (answers["good"]["status"], answers["good"]["data"]["text/plain"]) == ("ok", "{4}")
    assert "attempt to call a number" in answers["bad"]["evalue"]
    assert answers["worse"]["ename"] == "SyntaxError"


@pytest.mark.parametrize(
    ("code", "inputs", "result"),
    [
        ("io.read()", ["héllo"], "héllo"),
        ("{io.read('L', 'l')}", ["a", ""], '{"a\\n", ""}'),
        ("{io.read('n', 'n', 'l')}", ["1 0x10 rest"], '{1, 16, " rest"}'),
        ("io.read('n', 'n')", ["1", " 2.5"], "1\t2.5"),
        ("{io.read(2, 0, 3)}", ["abc", "def"], '{"ab", "", "c\\nd"}'),
        ("{io.read('a')}", ["a", "b", "^D"], '{"a\\nb\\n"}'),
        ("io.read()", ["\x04"], "nil"),
        ("local n = 0; for _ in io.lines() do n = n + 1 end; n", ["a", "b", "^D"], "2"),
    ],
)
def test_reading_from_the_input_box(kernel, code, inputs, result):
    assert kernel.run(code, inputs=inputs).result == result


def test_reading_everything_says_how_to_end(kernel):
    kernel.run("io.read('a')", inputs=["^D"])
    assert "^D" in kernel.prompts[0]


def test_reading_without_an_input_box_is_the_end_of_input(kernel):
    out = kernel.run("io.read()")
    assert out.result == "nil"
    assert "no input box" in out.stderr


def test_output_arrives_while_the_cell_runs(kernel):
    kernel.start("io.write('so far') repeat until io.open('go')")
    kernel.wait_for_text("so far")
    (kernel.folder / "go").touch()
    assert kernel.finish().error is None


def test_a_childs_output_keeps_its_place(kernel):
    out = kernel.run("print('a') os.execute('echo b') print('c') os.execute('echo d 1>&2');")
    assert (out.stdout.split(), out.stderr.split()) == (["a", "b", "c"], ["d"])


def test_many_prints_make_few_messages(kernel):
    out = kernel.run("for i = 1, 20000 do print(i) end")
    assert out.stdout.split() == [str(i) for i in range(1, 20001)]
    assert len(out.messages) < 500


def test_the_notebooks_folder_is_not_on_pythons_path(jupyter_path, tmp_path):
    for module in {"graphviz", "pygraphviz", "lualens", *sys.stdlib_module_names}:
        (tmp_path / f"{module}.py").write_text("raise SystemExit('shadowed')")
    kernel = LiveKernel(tmp_path)
    try:
        assert kernel.run("%open").views == ["open"]
    finally:
        kernel.stop()


def test_nbclient_runs_a_notebook_on_the_5_4_kernel(jupyter_path):
    sources = ["local name = 'default'", "-- Parameters\nname = 'given'", "print(_VERSION, name)"]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)])
    nbclient.execute(notebook, kernel_name="lualens-5.4")
    nbformat.validate(notebook)
    assert notebook.cells[2].outputs[0].text == "Lua 5.4\tgiven\n"
    assert notebook.metadata.language_info.version == "5.4"


def test_a_comm_is_closed_as_it_is_opened(kernel):
    client = kernel.client
    for kind in "comm_msg", "comm_close", "comm_open":
        request = client.session.msg(kind, {"comm_id": kind, "target_name": "widget", "data": {}})
        client.shell_channel.send(request)
    while (answer := client.get_iopub_msg(timeout=PATIENCE))["msg_type"] != "comm_close":
        pass
    assert answer["content"] == {"comm_id": "comm_open", "data": {}}
    assert answer["parent_header"]["msg_id"] == request["header"]["msg_id"]
    assert kernel.ask("comm_info") == {"status": "ok", "comms": {}}


CLOSURE = "local tally = 41; function bump() tally = tally + 1 end"
# Pillow has no viewer on a machine without a screen, so the console is given one.
CONSOLE_WITH_A_VIEWER = """
from PIL import ImageShow
from jupyter_console.app import main

class Viewer(ImageShow.Viewer):
    def show(self, image, **options):
        print("A VIEWER OPENED")
        return True

ImageShow.register(Viewer, order=0)
main()
"""


def test_jupyter_console_prints_a_pictures_words_and_opens_no_viewer(jupyter_path, tmp_path):
    Image.new("RGB", (1, 1)).save(tmp_path / "own.png")
    own_image = "require('lualens').png(io.open('own.png', 'rb'):read('a'))"
    done = subprocess.run(
        [sys.executable, "-c", CONSOLE_WITH_A_VIEWER, "--kernel=lualens", "--simple-prompt"],
        input=f"{CLOSURE}\n%gc\nprint('mine' .. ':')\n{own_image}\n",
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    pictures, _, rest = done.stdout.partition("mine:")
    assert "tally" in pictures and "41" in pictures, done.stdout + done.stderr
    assert "A VIEWER OPENED" not in pictures
    assert "A VIEWER OPENED" in rest


def test_a_client_that_is_taken_for_a_terminal_still_gets_the_picture(kernel):
    kernel.start("%gc", allow_stdin=True)
    (first, words), (second, picture) = kernel.finish().messages
    assert (first, second) == ("display_data", "update_display_data")
    assert words["transient"] == picture["transient"]
    assert words["data"]["text/plain"] == picture["data"]["text/plain"]
    (image,) = ElementTree.fromstring(words["data"]["image/svg+xml"])
    with urlopen(image.get("{http://www.w3.org/1999/xlink}href")) as png:
        assert Image.open(png).size == (int(image.get("width")), int(image.get("height")))
    assert {"image/png", "text/html"} < set(picture["data"]) and "lualens" in picture["metadata"]
