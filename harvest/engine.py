"""Builds the parts of a run, registers them, runs, and closes them in reverse."""

import dataclasses
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harvest import plugins, registry
from harvest.crawl.backlog import Backlog
from harvest.crawl.conductor import Conductor
from harvest.crawl.crawler import Crawler, Phase
from harvest.crawl.dates import Dates
from harvest.crawl.download import Downloader
from harvest.crawl.frontier import Frontier
from harvest.crawl.halt import Halt
from harvest.crawl.landing import Landing
from harvest.crawl.logs import Logs
from harvest.crawl.options import RunOptions
from harvest.crawl.order import Order
from harvest.crawl.parsers import Parsers
from harvest.crawl.pool import ThreadPool
from harvest.crawl.posts import Posts
from harvest.crawl.progress import Progress
from harvest.crawl.publisher import Publisher
from harvest.crawl.reader import Reader
from harvest.crawl.recorder import Recorder
from harvest.crawl.recovery import Recovery
from harvest.crawl.redirects import Redirects
from harvest.crawl.scan import CheckBeyondScope, Scan
from harvest.crawl.session import Session
from harvest.crawl.sieve import Sieve
from harvest.crawl.sitemaps import Sitemaps
from harvest.crawl.standins import hold_stand_ins
from harvest.crawl.supervisor import Supervisor
from harvest.crawl.walk import Walk
from harvest.crawl.worker import Worker
from harvest.data.manager import DataManager
from harvest.data.plan import Plan
from harvest.data.project import Project
from harvest.data.records import Run
from harvest.data.snapshot import Snapshot
from harvest.data.store import Journal
from harvest.errors import ExitStatus, ProjectError, StoppedError
from harvest.events import Events, Working
from harvest.history.prune import apply_retention
from harvest.localize.localizer import Localizer
from harvest.net.connector import Connector
from harvest.net.identity import Identity
from harvest.net.semaphore import ConnectionSemaphore
from harvest.registry import Registry
from harvest.render.phases import add_script_phases
from harvest.rules.robots import Robots
from harvest.rules.rule import Rule
from harvest.rules.rules import Rules
from harvest.rules.scope import Scope
from harvest.rules.skip_lists import SkipLists
from harvest.rules.spelling import Spelling
from harvest.rules.traps import Traps
from harvest.search.indexing import Indexing
from harvest.views.pages import Views


def run(
    plan: Plan,
    options: RunOptions | None = None,
    events: Events | None = None,
    stop: threading.Event | None = None,
    extensions: Iterable[Callable[[Registry], None]] = (),
) -> Run:
    """Run, resume or refresh, as the project's state calls for. Raises only if it cannot begin."""
    options, events, stop = options or RunOptions(), events or Events(), stop or threading.Event()
    try:
        with _workplace(plan, options) as plan, registry.fresh() as parts:
            parts.add(options)
            _add_storage(parts, plan, events, options.journal)
            for extend in extensions:
                extend(parts)
            _add_crawl(parts, plan, stop)
            parts.get(Session).begin()
            views = None if options.dry_run else parts.add(Views(parts, stop))
            indexing = None if options.dry_run else parts.add(Indexing(parts, stop))
            run = Conductor().conduct()
            if run.status == ExitStatus.COMPLETE and not options.dry_run:
                apply_retention(parts.get(DataManager), plan.config.history)
            if views and indexing:
                views.conclude(run.statistics.elapsed)
                indexing.conclude()
            return run
    except (OSError, sqlite3.Error) as error:
        raise StoppedError(f"cannot write to {plan.folder}: {error}") from error
    finally:
        events.emit(Working(False))


def relink(plan: Plan, events: Events | None = None, stop: threading.Event | None = None) -> None:
    """Make site/ again from the store, offline. Raises KeyboardInterrupt if `stop` cut that short."""
    stop = stop or threading.Event()
    with Project(plan.folder).locked(), registry.fresh() as parts:
        data = _add_storage(parts, plan, events or Events())
        if (last := data.last_run()) and last.state == "running":
            hold_stand_ins(data, last.number)  # it died before it could look
        publisher = Publisher(stop)
        damaged = publisher.publish()
        publisher.write_index([entry for url in plan.config.url if (entry := data.catalog.find(url))])
        data.commit()
        Views(parts, stop).conclude()
        parts.add(Indexing(parts, stop)).conclude()
    if publisher.unwritten:
        raise KeyboardInterrupt
    if damaged:
        raise ProjectError(
            f"{len(damaged)} stored files are damaged, such as {damaged[0].url}; refresh to mend"
        )


@contextmanager
def _workplace(plan: Plan, options: RunOptions) -> Iterator[Plan]:
    """The project, locked; for a dry run, a scratch copy of its records."""
    project = Project(plan.folder)
    if not options.dry_run:
        project.create()
        with project.locked(options.lock_wait):
            plan.save()
            yield plan
        return
    with tempfile.TemporaryDirectory(prefix="harvest-", ignore_cleanup_errors=True) as folder:
        scratch = Project(Path(folder, project.name))
        scratch.create()
        if project.records.exists():
            with project.locked():
                shutil.copytree(project.records, scratch.records)
        yield dataclasses.replace(plan, folder=scratch.folder)


def _add_storage(parts: Registry, plan: Plan, events: Events, journal: Journal | None = None) -> DataManager:
    project = Project(plan.folder)
    parts.add(plan)
    parts.add(plan.config)
    parts.add(events)
    plugins.load(parts)
    data = parts.add(DataManager(project, journal))
    parts.add(Localizer(Snapshot(data), plan.config, project.site))
    return data


def _add_crawl(parts: Registry, plan: Plan, stop: threading.Event) -> None:
    """A part looks up its collaborators when it is built, so each comes after those that it needs."""
    config, data = plan.config, parts.get(DataManager)
    parts.add(Logs(data.project))
    parts.add(Identity(plan.url_credentials))
    parts.add(ConnectionSemaphore(config.connections.total))
    parts.add(ThreadPool(config.threads, data.project.name))
    if config.scan:
        parts.extend(Rule, CheckBeyondScope())
    for part in (Connector, Spelling, Scope, Rules, SkipLists, Sieve, Robots, Traps):
        parts.add(part())
    for control in (Parsers, Order, Posts, Progress, Frontier, Halt):
        parts.add(control())
    parts.add(Supervisor(stop))
    parts.add(Publisher(stop))
    parts.add(Walk())
    for step in (Dates, Reader, Scan, Downloader, Session, Recorder, Redirects, Landing, Worker, Crawler):
        parts.add(step())
    parts.extend(Phase, Recovery(data.last_run()))
    parts.extend(Phase, Sitemaps())
    parts.extend(Phase, Backlog())
    add_script_phases(parts)
