"""Whatever goes wrong while a file is written, the old one is kept, and so is who may read it."""

import contextlib
import errno
import os
import signal
import stat
import struct
import sys
import tempfile
from pathlib import Path

import pytest

from lualens_kernel.cli import main
from lualens_kernel.errors import UsageError
from lualens_kernel.files import write_files

resource = pytest.importorskip("resource", reason="these are POSIX's links and permissions")

NOBODY = 65534
FILE = Path("a.txt")
WRITERS = {
    "writefile": "%%writefile {}\nnew",
    "append": "%%writefile -a {}\nnew",
    "export": "%export {} gc",
}
each_writer = pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)


@pytest.fixture(autouse=True)
def _an_old_file():
    # Not under pytest's folder, which another user could not enter.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        FILE.write_text("old")
        yield


@contextlib.contextmanager
def without_privileges():
    """Root may write anywhere, so it becomes another user for a while."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


@contextlib.contextmanager
def room_for(size):
    """Like a full disk, this lets part of a write through."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents():
    return {path.name: path.read_text() for path in Path().iterdir()}


def access(path):
    status = path.stat()
    return stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid


@each_writer
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755])
def test_mode_and_owner_stay(cells, writer, mode):
    FILE.chmod(mode)
    if os.geteuid() == 0:
        os.chown(FILE, NOBODY, NOBODY)
    before = access(FILE)
    assert cells.run(writer.format(FILE)).error is None
    assert access(FILE) == before
    assert list(contents()) == ["a.txt"] and FILE.read_text() != "old"


def test_a_new_file_gets_the_usual_mode():
    write_files([(Path("new.txt"), b"new")], append=True)
    assert access(Path("new.txt")) == access(FILE)


def test_an_emptied_file_has_a_new_time():
    os.utime(FILE, (0, 0))
    write_files([(FILE, b"")])
    assert FILE.stat().st_mtime > 0 and contents() == {"a.txt": ""}


def test_a_draft_is_never_more_readable_than_its_file(monkeypatch):
    modes = []

    def note_mode(*_):
        modes.extend(access(draft)[0] for draft in Path().glob(".*.part"))

    FILE.chmod(0o600)
    monkeypatch.setattr(os, "chown", note_mode)  # just after it is made
    monkeypatch.setattr(os, "fsync", note_mode)  # when it is full
    write_files([(FILE, b"secret")])
    assert modes == [0o600, 0o600]


@pytest.mark.skipif(sys.platform != "linux", reason="Linux's access lists")
def test_a_file_does_not_gain_its_folders_access_list():
    # Kind, rights and id: the owner, one more reader, the group, the mask, and everyone else.
    rules = (1, 6, 0), (2, 4, NOBODY), (4, 0, 0), (16, 4, 0), (32, 0, 0)
    entries = (struct.pack("<HHI", *rule) for rule in rules)
    with contextlib.suppress(OSError):  # A file system without them has nothing to gain.
        os.setxattr(".", "system.posix_acl_default", struct.pack("<I", 2) + b"".join(entries))
    before = os.listxattr(FILE)
    write_files([(FILE, b"new")])
    assert (os.listxattr(FILE), contents()) == (before, {"a.txt": "new"})


@each_writer
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links_stay_links(cells, writer, link):
    link(FILE, "link.txt")
    assert cells.run(writer.format("link.txt")).error is None
    assert FILE.samefile("link.txt")
    assert len(contents()) == 2 and FILE.read_text() != "old"


def test_a_link_to_a_missing_file_makes_it():
    os.symlink("later.txt", "link.txt")
    write_files([(Path("link.txt"), b"new")])
    assert Path("link.txt").is_symlink() and Path("later.txt").read_text() == "new"


@pytest.mark.parametrize("data", [b"", b"n", b"new", b"longer"])
@pytest.mark.parametrize("folder_mode", [0o555, 0o777, 0o1777])
def test_a_shared_file_keeps_its_owner_in_any_folder(folder_mode, data):
    FILE.chmod(0o666)
    Path().chmod(folder_mode)
    before = access(FILE)
    with without_privileges():
        write_files([(FILE, data)])
    assert (access(FILE), contents()) == (before, {"a.txt": data.decode()})


def test_what_may_not_be_written_is_refused():
    FILE.chmod(0o444)
    Path().chmod(0o777)
    with without_privileges(), pytest.raises(UsageError, match="it is read-only"):
        write_files([(FILE, b"new")])
    Path().chmod(0o555)
    with without_privileges(), pytest.raises(UsageError, match=r"b\.txt: Permission denied"):
        write_files([(Path("b.txt"), b"new")])
    assert contents() == {"a.txt": "old"}


def test_a_mounted_file_is_changed_in_place(monkeypatch):
    def busy(*_):
        raise OSError(errno.EBUSY, "busy")

    monkeypatch.setattr(Path, "replace", busy)
    write_files([(FILE, b"n")])
    assert contents() == {"a.txt": "n"}


@each_writer
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("loop.txt", "Too many levels of symbolic links"),
        ("loop.txt/b.txt", "Too many levels of symbolic links"),
        ("pipe.txt", "it is not an ordinary file"),
        ("folder.txt", "it is a folder"),
        ("missing/b.txt", "the folder missing does not exist"),
        ("astray.txt", "missing does not exist"),
        ("a.txt/b.txt", "Not a directory"),
        pytest.param("n" * 300 + ".txt", "File name too long", id="long"),
    ],
)
def test_a_bad_place_gets_its_cause(cells, writer, name, cause):
    os.symlink("loop.txt", "loop.txt")
    os.symlink("missing/b.txt", "astray.txt")
    os.mkfifo("pipe.txt")
    os.mkdir("folder.txt")
    error = cells.run(writer.format(name)).error
    assert error.name == "UsageError" and error.value.endswith(cause)
    assert len(os.listdir()) == 5


def test_the_longest_name_can_be_replaced():
    path = FILE.rename("n" * 255)
    write_files([(path, b"new")])
    assert contents() == {path.name: "new"}


@each_writer
@pytest.mark.parametrize("room", [0, 2, 5])
@pytest.mark.parametrize("linked", [False, True])
def test_a_full_disk_keeps_the_old_file(cells, writer, room, linked):
    if linked:
        os.link(FILE, "link.txt")
    before = contents()
    cells.run("%export warm.txt gc")  # Python saves the modules that it imports.
    os.remove("warm.txt")
    with room_for(room):
        error = cells.run(writer.format(FILE).replace("new", "new and longer")).error
    assert error.value == "cannot write a.txt: File too large"
    assert contents() == before


def test_a_failure_halfway_over_the_old_content_is_undone():
    os.link(FILE, "link.txt")
    with room_for(2), pytest.raises(UsageError):
        write_files([(FILE, b"new")])
    assert FILE.read_text() == "old"


def test_one_failure_keeps_every_file():
    Path("b.txt").write_text("older")
    Path("c.txt").write_text("oldest")
    os.link("b.txt", "b2.txt")
    os.link("c.txt", "c2.txt")
    before = contents()
    with room_for(10), pytest.raises(UsageError, match=r"c\.txt"):
        write_files([(FILE, b"new"), (Path("b.txt"), b"n"), (Path("c.txt"), b"n" * 20)])
    assert contents() == before


@pytest.mark.parametrize("append", [False, True])
@pytest.mark.parametrize("linked", [False, True])
def test_an_interrupt_keeps_the_old_file(monkeypatch, append, linked):
    if linked:
        os.link(FILE, "link.txt")
    before = contents()
    monkeypatch.setattr(os, "fsync", lambda _: signal.default_int_handler(signal.SIGINT, None))
    with pytest.raises(KeyboardInterrupt):
        write_files([(FILE, b"new and longer")], append=append)
    assert contents() == before


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_kernelspec_is_not_written_through_a_link_to_a_package_cache(link):
    spec = Path("share/jupyter/kernels/lualens/kernel.json")
    spec.parent.mkdir(parents=True)
    link(FILE.absolute(), spec)
    assert main(["install", "--prefix=."]) == 0
    assert FILE.read_text() == "old" and "argv" in spec.read_text()


def test_a_failed_install_keeps_the_kernelspec(capsys):
    spec = Path("share/jupyter/kernels/lualens/kernel.json")
    spec.parent.mkdir(parents=True)
    spec.write_text("old")
    with room_for(10):
        assert main(["install", "--prefix=."]) == 1
    assert "File too large" in capsys.readouterr().err
    assert spec.read_text() == "old"


def test_a_folder_that_is_a_loop_of_links_is_named(capsys):
    os.symlink("loop", "loop")
    assert main(["lessons", "loop"]) == 1
    assert "loop: Too many levels of symbolic links" in capsys.readouterr().err
