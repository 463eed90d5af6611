"""Views of another release are rebuilt on opening, once, however many processes open them."""

import hashlib
import pkgutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from importlib import import_module
from inspect import isbuiltin

import msgspec
import pytest

from lessonledger import InvalidInputError, Memory, UnavailableError
from memory_service import views
from memory_service.evidence.pool import Pool
from memory_service.ledger.opening import open_database
from memory_service.views import tables, version
from tests.ledger.test_append_only import run_sql

GOOD = {"treated": (70, 100), "control": (40, 100)}
AS_IF_OLDER = ("UPDATE view_version SET laid_out = 0, filled = 0", "DELETE FROM pools")


@pytest.fixture
def database(new_database):
    location = new_database()
    with Memory.open(location, model="m", encoder="none") as memory:
        for project in "ab":
            memory.using(project=project).record_trial("Be brief.", **GOOD)
    return location


def actions(database):
    with Memory.open(database, model="m", encoder="none") as memory:
        return [memory.using(project=name).should_act("les_1").action for name in "ab"]


def upgrade(database, replayed, dies_in=None):
    @contextmanager
    def show_progress(log):
        yield lambda count: replayed.append((log.project, count))
        if log.project == dies_in:
            raise KeyboardInterrupt

    with closing(open_database(database)) as opened:
        version.bring_up_to_date(opened, show_progress)


def test_replicas_that_start_together_rebuild_each_project_once(database):
    run_sql(database, *AS_IF_OLDER)
    replayed = []
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(upgrade, [database] * 4, [replayed] * 4))
    assert sorted(replayed) == [("a", 3), ("b", 3)]
    assert actions(database) == ["act", "act"]


def test_an_interrupted_upgrade_goes_on_where_it_stopped(database):
    run_sql(database, *AS_IF_OLDER)
    with pytest.raises(KeyboardInterrupt):
        upgrade(database, [], dies_in="b")
    upgrade(database, replayed := [])
    assert replayed == [("b", 3)]
    assert actions(database) == ["act", "act"]


def test_a_replica_that_is_left_behind_neither_reads_nor_writes(database):
    with Memory.open(database, project="a", model="m", encoder="none") as memory:
        assert memory.should_act("les_1")
        run_sql(database, "UPDATE view_version SET laid_out = 999, filled = 999")
        with pytest.raises(UnavailableError, match="Upgrade"):
            memory.should_act("les_1")
        with pytest.raises(UnavailableError, match="Upgrade"):
            memory.using(project="new").remember("Be kind.")
    with pytest.raises(InvalidInputError, match="Upgrade"):
        actions(database)


def test_a_damaged_log_keeps_no_other_project_shut(database):
    run_sql(
        database, *AS_IF_OLDER, "DELETE FROM events WHERE project = 'a' AND seq = 2", unguarded=True
    )
    with Memory.open(database, project="a", model="m", encoder="none") as memory:
        assert memory.using(project="b").should_act("les_1")
        assert memory.verify().problem == "event 2 is missing"
        with pytest.raises(UnavailableError, match="verify"):
            memory.should_act("les_1")


def layout(node, seen):
    """The names and order of all the fields that a stored value can hold."""
    if isinstance(node, tuple | list):
        return [layout(each, seen) for each in node]
    if not isinstance(node, msgspec.inspect.Type):
        return None
    if (kind := getattr(node, "cls", None)) in seen:
        return "again"
    if hasattr(node, "fields"):
        return [[each.name, layout(each.type, seen | {kind})] for each in node.fields]
    return [type(node).__name__, layout(msgspec.structs.astuple(node), seen)]


def test_a_change_to_what_views_store_comes_with_a_new_version():
    modules = pkgutil.walk_packages(views.__path__, f"{views.__name__}.")
    values = (value for each in modules for value in vars(import_module(each.name)).values())
    decoders = (getattr(value, "__self__", None) for value in values if isbuiltin(value))
    stored = {each.type for each in decoders if type(each).__name__ == "Decoder"}
    assert Pool in stored
    fields = sorted(str(layout(msgspec.inspect.type_info(each), set())) for each in stored)
    columns = sorted(f"{c} {c.type}" for t in tables.metadata.tables.values() for c in t.columns)
    digest = hashlib.sha256(str([fields, columns]).encode()).hexdigest()[:12]
    assert (tables.VERSION, digest) == (2, "2571991426b6"), "Raise VERSION, and then put both here."
