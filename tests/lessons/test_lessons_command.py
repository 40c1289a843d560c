import shlex
import shutil

from refresh import LESSONS

from lualens_kernel.cli.lessons import main


def test_it_copies_every_lesson_to_a_new_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    folder = tmp_path / "año 1" / 'my "$course"'
    assert main([str(folder)]) == 0
    copies = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert copies == {path.name: path.read_bytes() for path in LESSONS}
    program, *_, notebook = shlex.split(capsys.readouterr().out.partition("Start with: ")[2])
    assert shutil.which(program) and notebook == str(folder / "01-tour.ipynb")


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
