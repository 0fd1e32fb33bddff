import asyncio
import gc
import inspect
import os
from contextlib import AsyncExitStack, ExitStack

import pytest
from hypothesis import settings

from continuum.testing import ManualClock
from coordinator import MemoryCoordinator
from tests import services
from tests.faults import topologies
from tests.stores import BACKENDS, ROOT, empty_store, sql

NO_SERVERS = "NO POSTGRES AND REDIS: the server tests need Docker, micromamba, conda or URLs"
# What these folders test differs between backends. The others test policy, which does not.
_ON_EVERY_BACKEND = [ROOT.resolve() / "tests" / name for name in ("contract", "faults", "release")]
_running = ExitStack()

# Each worker imports every framework, and would spend an eighth of its time scanning those.
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--scaled",
        action="store_true",
        help="run only the tests of Postgres with Redis, through PgBouncer and on a Redis Cluster",
    )
    parser.addoption("--long", action="store_true", help="also run the tests that are marked long")


def _names_its_backends(test):
    for mark in test.iter_markers("parametrize"):
        names = mark.args[0]
        if "backend" in (names.replace(",", " ").split() if isinstance(names, str) else names):
            return True
    return False


def pytest_generate_tests(metafunc):
    """A test runs on SQLite, unless its folder or the mark `servers` asks for every backend."""
    test = metafunc.definition
    if "backend" not in metafunc.fixturenames or _names_its_backends(test):
        return
    in_folder = any(map(test.path.resolve().is_relative_to, _ON_EVERY_BACKEND))
    everywhere = in_folder or test.get_closest_marker("servers")
    metafunc.parametrize("backend", BACKENDS if everywhere else ["sqlite"])


def _is_long(item):
    """`@pytest.mark.long(but="sqlite")` still runs on that backend every time."""
    mark = item.get_closest_marker("long")
    if mark is None:
        return False
    return "but" not in mark.kwargs or mark.kwargs["but"] != item.callspec.params["backend"]


def pytest_collection_modifyitems(config, items):
    if not config.option.long:
        config.hook.pytest_deselected(items=[item for item in items if _is_long(item)])
        items[:] = [item for item in items if not _is_long(item)]
    if config.option.scaled:
        calls = ((item, getattr(item, "callspec", None)) for item in items)
        items[:] = [i for i, call in calls if call and call.params.get("backend") == BACKENDS[-1]]


def _scaled_servers():
    if not (services.programs() and topologies.pgbouncer_program()):
        raise pytest.UsageError("--scaled needs pgbouncer, and micromamba or conda")
    postgres = _running.enter_context(services.Postgres("fsync=off", "scram_iterations=1"))
    pooler = _running.enter_context(topologies.PgBouncer(postgres))
    os.environ[services.POOLER_VARIABLE] = pooler.url
    return postgres.url, _running.enter_context(topologies.Cluster()).url


def pytest_configure(config):
    for name in list(os.environ):  # the tests must never open the developer's own store
        if name.startswith("CONTINUUM_") and not name.startswith("CONTINUUM_TEST_"):
            del os.environ[name]
    os.environ["CONTINUUM_VECTOR_WAIT"] = "60"  # a busy machine must not change what is found
    if hasattr(config, "workerinput") or config.option.collectonly or config.option.help:
        return
    if config.option.scaled:
        urls = _scaled_servers()
    else:
        urls = _running.enter_context(services.servers("fsync=off"))
    if urls:
        os.environ[services.POSTGRES_VARIABLE], os.environ[services.REDIS_VARIABLE] = urls
        asyncio.run(sql(urls[0], "CREATE EXTENSION IF NOT EXISTS vector"))


def pytest_unconfigure():
    _running.close()


def pytest_terminal_summary(terminalreporter):
    if not os.environ.get(services.REDIS_VARIABLE):
        terminalreporter.write_sep("!", NO_SERVERS, red=True, bold=True)


def missing(reason):
    """Skip a test that this machine cannot run. CI must run them all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(autouse=True)
def _own_data_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


@pytest.fixture(scope="session")
def server_urls():
    urls = os.environ.get(services.POSTGRES_VARIABLE), os.environ.get(services.REDIS_VARIABLE)
    return urls if all(urls) else missing(NO_SERVERS)


@pytest.fixture(scope="session")
def programs():
    """For tests that start, stop or break servers of their own."""
    return services.programs() or missing("this test starts servers, and needs micromamba or conda")


@pytest.fixture(scope="session")
def pgbouncer(programs):
    return topologies.pgbouncer_program() or missing("this test needs the pgbouncer package")


@pytest.fixture
def urls(request, backend):
    return None if backend == "sqlite" else request.getfixturevalue("server_urls")


@pytest.fixture(scope="session")
def spare_schemas():
    spares = []
    yield spares
    for name in spares:
        asyncio.run(sql(os.environ[services.POSTGRES_VARIABLE], f"DROP SCHEMA {name} CASCADE"))


@pytest.fixture
async def store(request, backend, tmp_path, urls, spare_schemas):
    # A test that takes the store itself may look at it unopened, or alter its tables.
    # A release is loaded with its own tables, by a fixture.
    looks_inside = "store" in inspect.signature(request.function).parameters
    looks_inside |= request.path.parent.name == "release"
    shared_server = urls is not None and urls[0] == os.environ[services.POSTGRES_VARIABLE]
    spares = spare_schemas if shared_server and not looks_inside else None
    async with empty_store(backend, tmp_path, urls, spares) as empty:
        yield empty


@pytest.fixture
def strict_lifecycle(monkeypatch):
    """Disuse hides entries. Ask for it with `usefixtures`, so that it precedes `memory`."""
    monkeypatch.setenv("CONTINUUM_STRICT_LIFECYCLE", "true")


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
async def open_memory(store, clock):
    """Opens the store again. Each handle has its own fast tier, as another process would."""
    async with AsyncExitStack() as stack:

        async def opened(**options):
            return await stack.enter_async_context(store.open(**{"clock": clock} | options))

        yield opened


@pytest.fixture
async def memory(open_memory):
    return await open_memory()


@pytest.fixture
async def coordinator(memory):
    async with MemoryCoordinator(memory, background=False) as running:
        yield running
