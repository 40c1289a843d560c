import runpy
import shlex
import shutil

import pytest
from refresh import LANGUAGE_OF, LESSONS

from lualens_kernel.cli.lessons import EDITIONS, lesson_files, main


@pytest.mark.parametrize(("language", "first"), [("en", "01-tour"), ("es", "01-recorrido")])
def test_it_copies_every_lesson_to_a_new_folder(language, first, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    folder = tmp_path / "año 1" / 'my "$course"'
    assert main([str(folder), "--language", language]) == 0
    copies = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert copies == {
        path.name: path.read_bytes() for path, one in LANGUAGE_OF.items() if one == language
    }
    program, *_, notebook = shlex.split(capsys.readouterr().out.partition("Start with: ")[2])
    assert shutil.which(program) and notebook == str(folder / f"{first}.ipynb")


def test_the_installer_knows_each_editions_first_lesson():
    installer = runpy.run_path(str(LESSONS[0].parents[1] / "install_kernel.py"))
    assert installer["FIRST_LESSONS"] == {one: lesson_files(one)[0].name for one in EDITIONS}


def test_the_editions_can_share_a_folder():
    assert len({path.name for path in LANGUAGE_OF}) == len(LANGUAGE_OF)


def test_it_restores_what_is_missing_and_replaces_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main([])
    edited, deleted, linked = (tmp_path / "lessons" / path.name for path in LESSONS[:3])
    edited.write_text("my work")
    deleted.unlink()
    linked.unlink()
    linked.symlink_to(tmp_path / "unplugged.ipynb")
    capsys.readouterr()

    assert main([]) == 0
    assert edited.read_text() == "my work"
    assert deleted.read_bytes() == LESSONS[1].read_bytes()
    assert not (tmp_path / "unplugged.ipynb").exists()
    assert capsys.readouterr().out.count("copied") == 1


def test_a_file_in_the_way_is_named(tmp_path, capsys):
    (tmp_path / "notes").write_text("mine")
    assert main([str(tmp_path / "notes")]) == 1
    assert "notes: it is a file, not a folder" in capsys.readouterr().err
    assert (tmp_path / "notes").read_text() == "mine"
