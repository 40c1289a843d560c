"""The cache gives back what was written or nothing, whatever happens to its folder."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lualens import cache as module
from lualens.cache import Cache


@pytest.fixture
def folder(cache):
    return Path(cache.folder)


def test_an_entry_is_private_and_found_by_its_key_and_version(cache, folder):
    assert cache.read(b"key") is None
    cache.write(b"key", b"data")
    assert (cache.read(b"key"), cache.read(b"ke")) == (b"data", None)
    assert Cache(cache.folder, b"another version").read(b"key") is None
    (file,) = folder.iterdir()
    assert (folder.stat().st_mode | file.stat().st_mode) & 0o077 == 0


def test_keys_whose_files_have_one_name_are_not_confused(cache, folder, monkeypatch):
    monkeypatch.setattr(module, "_checksum", lambda _: b"same")
    cache.write(b"one", b"1")
    cache.write(b"one more", b"2")
    assert len(list(folder.iterdir())) == 1
    assert (cache.read(b"one"), cache.read(b"one more")) == (None, b"2")


def test_a_damaged_entry_is_missing_until_it_is_written_again(cache, folder):
    cache.write(b"key", b"data")
    (file,) = folder.iterdir()
    sound = file.read_bytes()
    for at in range(len(sound)):
        for damaged in sound[:at], sound[:at] + b"\xff" + sound[at + 1 :], sound + sound[at:]:
            file.write_bytes(damaged)
            assert cache.read(b"key") is None or damaged == sound
    cache.write(b"key", b"data")
    assert cache.read(b"key") == b"data"


def test_another_users_entry_is_not_read(cache, folder, monkeypatch):
    cache.write(b"key", b"data")
    monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    assert cache.read(b"key") is None


def test_there_need_not_be_a_folder(cache, folder):
    folder.parent.write_text("a file where a folder should be")
    for one in cache, Cache(None):
        one.write(b"key", b"data")
        assert one.read(b"key") is None


def test_a_failed_write_leaves_no_draft(cache, folder):
    cache.write(b"key", b"data")
    (file,) = folder.iterdir()
    file.unlink()
    file.mkdir()
    cache.write(b"key", b"data")
    assert (cache.read(b"key"), list(folder.iterdir())) == (None, [file])


def test_the_entries_used_longest_ago_make_room(cache, folder, monkeypatch):
    monkeypatch.setattr(module, "MOST_BYTES", 1 << 20)
    cache.write(b"favourite", b"data")
    (folder / "notes.txt").write_text("not ours")
    for number in range(40):
        for file in folder.iterdir():
            os.utime(file, (0, file.stat().st_mtime - 10))
        assert cache.read(b"favourite") == b"data"
        cache.write(b"%d" % number, bytes(100_000))
        assert sum(file.stat().st_size for file in folder.iterdir()) <= 1 << 20
    assert [cache.read(key) is None for key in (b"0", b"39")] == [True, False]
    assert (folder / "notes.txt").exists()
    cache.write(b"huge", bytes(1 << 20))
    assert cache.read(b"huge") is None


def test_writers_may_race(cache):
    def write_and_read(number):
        own = Cache(cache.folder)
        own.write(b"key", bytes([number]) * 100_000)
        return own.read(b"key")

    with ThreadPoolExecutor(4) as pool:
        for data in pool.map(write_and_read, range(100)):
            assert data == data[:1] * 100_000


def python(program, cwd, **changes):
    variables = {name: value for name, value in (os.environ | changes).items() if value is not None}
    command = [sys.executable, "-c", f"from lualens.cache import CACHE; print({program})"]
    return subprocess.check_output(command, cwd=cwd, env=variables, text=True).strip()


def test_the_folder_can_be_chosen_or_refused(tmp_path):
    assert python("CACHE.folder", tmp_path, LUALENS_CACHE="here") == str(tmp_path / "here")
    assert python("CACHE.folder", tmp_path, LUALENS_CACHE="") == "None"
    at_home = {"LUALENS_CACHE": None, "HOME": str(tmp_path), "XDG_CACHE_HOME": None}
    assert Path(python("CACHE.folder", tmp_path, **at_home)).is_relative_to(tmp_path)


def test_a_change_to_the_interpreters_source_makes_every_entry_stale(tmp_path):
    shutil.copytree(Path(module.__file__).parent, tmp_path / "lualens")
    python("CACHE.write(b'key', b'data')", tmp_path)
    assert python("CACHE.read(b'key')", tmp_path) == "b'data'"
    with (tmp_path / "lualens" / "compiler" / "loops.py").open("a") as source:
        source.write("# changed\n")
    assert python("CACHE.read(b'key')", tmp_path) == "None"
