import json
import threading
from itertools import count
from pathlib import Path

import pytest

from genesel import GeneselError
from genesel.report.folder import RunFolder, check_replaceable, replacing, write_record
from tests.report.notebooks import contents


def finish(out, files):
    with replacing(out) as staging:
        for name, text in files.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_bytes(text)
        write_record(staging, {"notebook": "mine"}, ())


def results(out):
    return {name: text for name, text in contents(out).items() if name != "run.json"}


def test_a_new_run_removes_stale_files_and_spares_the_users(tmp_path):
    finish(tmp_path, {"a.csv": b"1", "figures/old.svg": b"1", "tables/old.csv": b"1"})
    (tmp_path / "tables/notes.txt").write_bytes(b"mine")
    finish(tmp_path, {"a.csv": b"2"})
    assert results(tmp_path) == {"a.csv": b"2", "tables/notes.txt": b"mine"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "run.json", "tables"]


def test_edited_and_foreign_files_in_the_way_are_kept(tmp_path, capsys):
    finish(tmp_path, {"a.csv": b"1", "gone.csv": b"1"})
    for name in ("a.csv", "b.csv", "gone.csv", "a.kept-1.csv"):
        (tmp_path / name).write_bytes(b"my " + name.encode())
    finish(tmp_path, {"a.csv": b"2", "b.csv": b"2"})
    assert results(tmp_path) == {
        "a.csv": b"2",
        "b.csv": b"2",
        "a.kept-1.csv": b"my a.kept-1.csv",
        "a.kept-2.csv": b"my a.csv",
        "b.kept-1.csv": b"my b.csv",
        "gone.kept-1.csv": b"my gone.csv",
    }
    assert "b.kept-1.csv" in capsys.readouterr().err


def test_a_users_file_named_like_a_folder_of_results_is_kept(tmp_path):
    finish(tmp_path, {"a.csv": b"1"})
    (tmp_path / "tables").write_bytes(b"mine")
    finish(tmp_path, {"a.csv": b"2", "tables/b.csv": b"2"})
    assert results(tmp_path) == {"a.csv": b"2", "tables/b.csv": b"2", "tables.kept-1": b"mine"}


@pytest.mark.parametrize(
    ("text", "message"),
    [("[" * 10**5, "damaged"), (" " * (10**7 + 1), "10 MB")],
    ids=["deep", "huge"],
)
def test_a_record_past_the_limits_is_refused(tmp_path, text, message):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(GeneselError, match=message):
        RunFolder(tmp_path)


def test_a_failure_changes_nothing(tmp_path):
    finish(tmp_path, {"a.csv": b"1"})
    before = contents(tmp_path)
    for out in (tmp_path, tmp_path / "new" / "run"):
        with pytest.raises(ZeroDivisionError), replacing(out) as staging:
            (staging / "a.csv").write_text(str(1 / 0))
    assert contents(tmp_path) == before
    assert not (tmp_path / "new").exists()


def test_a_swap_cut_short_at_any_step_is_completed_by_the_next_run(tmp_path, monkeypatch):
    old = {"a.csv": b"1", "same.csv": b"0", "old.csv": b"1"}
    new = {"a.csv": b"2", "same.csv": b"0", "tables/new.csv": b"2"}
    move = Path.replace
    for last in range(5):
        out, steps = tmp_path / str(last), count()
        finish(out, old)

        def failing(source, target, steps=steps, last=last):
            if source.suffix != ".partial" and next(steps) == last:
                raise KeyboardInterrupt
            return move(source, target)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Path, "replace", failing)
            finish(out, new)
        if (out / "run.json").exists():
            assert all(RunFolder(out).is_intact(name) for name in old)
        with pytest.raises(ZeroDivisionError), replacing(out):
            raise ZeroDivisionError
        assert results(out) == new


def test_runs_at_once_take_turns(tmp_path):
    out, failures = tmp_path / "run", []

    def work(number):
        try:
            for _ in range(3):
                finish(out, dict.fromkeys(("a.csv", "b.csv", f"{number}.csv"), b"%d" % number))
        except Exception as error:
            failures.append(error)

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not failures
    assert len(results(out)) == 3
    assert len(set(results(out).values())) == 1


def test_a_run_never_displaces_its_input_or_another_kind_of_run(tmp_path):
    (tmp_path / "genes.csv").touch()
    with pytest.raises(GeneselError, match=r"place of the input .*genes\.csv"):
        check_replaceable(tmp_path, "mine", {"dataset": tmp_path / "genes.csv"})
    finish(tmp_path, {"panel.json": b"{}"})
    with pytest.raises(GeneselError, match="holds the results of mine"):
        check_replaceable(tmp_path, "validate", {})


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"format_version": 2}, "Upgrade genesel"),
        ({"format_version": 1, "notebook": "a", "files": {"../x": {}}}, "outside its folder"),
        ({"format_version": 1, "notebook": "a", "files": {"x": {}}}, "damaged"),
        ({"format_version": 1, "files": {}}, "damaged"),
        ({"another": "program"}, "not written by genesel"),
        ([], "damaged"),
    ],
)
def test_a_record_that_cannot_be_trusted_is_refused(tmp_path, record, message):
    (tmp_path / "run.json").write_text(json.dumps(record))
    with pytest.raises(GeneselError, match=message):
        RunFolder(tmp_path)
