"""Kills, full disks, rivals and damage leave finished data whole."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import duckdb
import pytest

from core import NotFoundError, Workspace, WorkspaceError
from core.store.catalogue import Store
from core.store.progress import Unfinished
from core.store.unfinished import RunFiles

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals and resource limits")
VERDICT = {"image_id": 0, "target": "box", "x": 1.0, "y": 1.0, "w": 5.0, "h": 5.0, "verdict": "real"}
PRELUDE = f"""
import os, resource, signal, sys
from core import TaxonlensError, Workspace
from core.store.catalogue import Store
def importing(folder): Workspace(folder).import_predictions("bench", sys.argv[1], name="new")
def judging(folder): store = Store(folder); store.journal.add_verdicts(store.dataset("bench").id, [{VERDICT}] * 2)
"""
# Forks once for each line that the store's writing code reaches, and kills that child there.
KILL_AT_EACH_LINE = """
import gc, itertools, shutil
work, source = globals()[sys.argv[2]], sys.argv[3]
work(shutil.copytree(source, f"{source}.warm"))  # so that no child has modules to load
gc.collect()
for stop in itertools.count():
    folder = shutil.copytree(source, f"{source}-{stop}")
    if not (pid := os.fork()):
        seen = set()
        def line(frame, event, argument):
            seen.add((frame.f_code.co_name, frame.f_lineno))
            if len(seen) > stop:
                os.kill(os.getpid(), signal.SIGKILL)
            return line
        writing = {"publish", "_append", "writable", "move_into_place"}
        sys.settrace(lambda f, *_: line if f.f_code.co_name in writing and "store" in f.f_code.co_filename else None)
        work(folder)
        os._exit(0)
    if not os.WIFSIGNALED(status := os.waitpid(pid, 0)[1]):
        sys.exit(os.waitstatus_to_exitcode(status))
"""


def python(code, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", PRELUDE + code, *map(str, arguments)], text=True, **options)


def judge(workspace):
    store = Store(workspace.folder)
    store.journal.add_verdicts(store.dataset("bench").id, [VERDICT])


@posix
@pytest.mark.parametrize("work", ["importing", "judging"])
def test_a_kill_at_any_line_of_a_write_leaves_all_or_nothing(bench, bench_files, work):
    judge(bench)
    expected = bench.metrics("agnostic")
    assert python(KILL_AT_EACH_LINE, bench_files / "agnostic", work, bench.folder).wait() == 0
    outcomes = []
    for folder in bench.folder.parent.glob("home-*"):
        after = Workspace(folder)
        runs, verdicts = after.runs()["run"].tolist(), len(after.verdicts("bench"))
        assert runs[:3] == ["species", "agnostic", "classifier"] and verdicts in (1, 3) and not Store(folder).problems()
        outcomes.append("new" in runs or verdicts == 3)
        assert after.metrics("new" if "new" in runs else "agnostic").equals(expected)
        judge(after)  # no lock is left held, and the next write clears what the kill left
        assert not list((folder / "tmp").glob("*.draft"))
    assert outcomes.count(True) > 1 and outcomes.count(False) > 10


@posix
@pytest.mark.parametrize("work", ["importing", "judging"])
def test_a_full_disk_gives_a_message_and_harms_nothing(bench, bench_files, work):
    judge(bench)
    code = f"""
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
for room in (0, 13_000, 20_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try: {work}(sys.argv[2])
    except TaxonlensError as error: print(error)
"""
    said = python(code, bench_files / "agnostic", bench.folder, stdout=subprocess.PIPE).communicate()[0]
    assert said.count("disk space") == 3, said
    assert len(bench.runs()) == 3 and len(bench.verdicts("bench")) == 1
    assert not list((bench.folder / "tmp").iterdir())
    bench.import_predictions("bench", bench_files / "agnostic", name="new")


def test_of_two_imports_under_one_name_one_wins_and_no_verdict_is_lost(bench, bench_files):
    code = """
for _ in range(8): judging(sys.argv[2])
try: importing(sys.argv[2])
except TaxonlensError as error: print(error)
"""
    rivals = [python(code, bench_files / "agnostic", bench.folder, stdout=subprocess.PIPE) for _ in range(2)]
    assert sorted("already exists" in rival.communicate()[0] for rival in rivals) == [False, True]
    assert bench.runs()["run"].tolist().count("new") == 1
    assert len(bench.verdicts("bench")) == 2 * 8 * 2


def test_threads_that_share_a_store_get_their_own_answers(bench):
    run = Store(bench.folder).run("species")
    sql = "SELECT ? AS n, count(*) AS below FROM {run}.detections WHERE detection_id < ?"
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda n: run.query(sql, [n, n]).iloc[0].tolist(), range(120)))
    assert answers == [[n, n] for n in range(120)]


@contextlib.contextmanager
def notebook(paths, read_only):
    code = f"import duckdb, sys; held = [duckdb.connect(p, read_only={read_only}) for p in sys.argv[1:]]"
    code += "; print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", code, *paths], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.readline()
        try:
            yield
        finally:
            process.send_signal(signal.SIGTERM)


@posix
@pytest.mark.parametrize("read_only", [True, False])
def test_a_notebook_that_holds_every_file_open_blocks_nothing(bench, bench_files, tmp_path, read_only):
    judge(bench)
    folder = shutil.copytree(bench.folder, tmp_path / "held")
    with notebook(list(folder.rglob("*.duckdb")), read_only):
        held = Workspace(folder)
        assert held.metrics("species").equals(bench.metrics("species"))
        held.import_predictions("bench", bench_files / "agnostic", name="new")
        judge(held)
        assert len(held.verdicts("bench")) == 2 and len(held.sql("FROM detections WHERE run = 'new'"))


def damage(path, how):
    data = path.read_bytes()
    path.write_bytes({"empty": b"", "cut": data[: len(data) // 2], "text": b"not a database" * 999}[how])


@pytest.mark.parametrize("how", ["empty", "cut", "text"])
def test_a_damaged_run_is_named_and_the_others_go_on(bench, how):
    (path,) = bench.folder.glob("runs/species.*")
    damage(path, how)
    with pytest.raises(WorkspaceError, match=path.name):
        Workspace(bench.folder).metrics("species")
    assert Workspace(bench.folder).metrics("agnostic")["found"].sum() > 0


def test_a_damaged_journal_hides_no_run_and_is_not_written_over(bench):
    judge(bench)
    path = bench.folder / "reviews.duckdb"
    damage(path, "text")
    assert len(bench.metrics("species")) == 3
    with pytest.raises(WorkspaceError, match=r"reviews\.duckdb"):
        judge(bench)
    assert path.read_bytes().startswith(b"not a database")


@pytest.mark.parametrize("pattern", ["runs/species.*", "datasets/*", "reviews.duckdb"])
def test_a_newer_format_is_refused_by_name(bench, tmp_path, pattern):
    judge(bench)
    folder = shutil.copytree(bench.folder, tmp_path / "newer")
    (path,) = folder.glob(pattern)
    with duckdb.connect(path) as connection:
        connection.execute("UPDATE meta SET value = '99' WHERE key = 'format_version'")
    with pytest.raises(WorkspaceError, match=rf"{path.name} has \w+ format version 99.*up to version"):
        Workspace(folder).metrics("species")


def test_asking_for_an_unfinished_run_says_so(bench):
    files = RunFiles(Store(bench.folder), "half")
    files.progress.write_text(json.dumps(asdict(Unfinished("half", "bench", 9, "images", 1, "host", "."))))
    with pytest.raises(NotFoundError, match="'half' is not finished"):
        bench.metrics("half")
    bench.remove("half")
    with pytest.raises(NotFoundError, match="No run is named 'half'"):
        bench.metrics("half")
