"""Builds the parts of a run, registers them, runs, and closes them in reverse."""

import dataclasses
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from urllib.parse import urlsplit

from harvest import plugins, registry
from harvest.archive.opening import open_archive
from harvest.archive.source import Archive
from harvest.crawl.frontier.queues import Frontier
from harvest.crawl.frontier.retries import Retries
from harvest.crawl.frontier.stamps import Stamps
from harvest.crawl.frontier.trials import Trials
from harvest.crawl.frontier.walk import Walk
from harvest.crawl.pool import ThreadPool
from harvest.crawl.throttle import Experience
from harvest.data.manager import DataManager
from harvest.data.plan import Plan
from harvest.data.project import Project
from harvest.data.records import Run
from harvest.data.snapshot import Snapshot
from harvest.data.store import Journal
from harvest.discover.captures import Captured, Captures
from harvest.discover.sitemaps import Sitemaps
from harvest.errors import ExitStatus, ProjectError, StoppedError
from harvest.events import Events, Working
from harvest.fetch.evidence import StoredEvidence
from harvest.fetch.fetcher import Fetcher
from harvest.fetch.parsers import Parsers
from harvest.fetch.posts import Posts
from harvest.fetch.reader import Reader
from harvest.fetch.robots import Robots
from harvest.fetch.session import Session
from harvest.history.prune import apply_retention
from harvest.localize.localizer import Localizer
from harvest.localize.privacy import Privacy, close_if_privileged
from harvest.net.connector import Connector
from harvest.net.identity import Identity
from harvest.net.semaphore import ConnectionSemaphore
from harvest.options import RunOptions
from harvest.progress import Progress
from harvest.registry import Registry
from harvest.render.phases import add_script_phases
from harvest.rules.acting import Acting
from harvest.rules.reply_filters import ReplyFilters
from harvest.rules.rule import Rule
from harvest.rules.rules import Rules
from harvest.rules.scan import CheckBeyondScope
from harvest.rules.scope import Scope
from harvest.rules.spelling import Spelling
from harvest.run.backlog import Backlog
from harvest.run.crawler import Crawler
from harvest.run.doubts import Doubts
from harvest.run.filter_effects import FilterEffects
from harvest.run.invocation import Invocation
from harvest.run.logs import Logs
from harvest.run.monitor import Monitor
from harvest.run.phase import Phase
from harvest.run.publisher import Publisher
from harvest.run.recheck import Recheck
from harvest.run.recovery import Recovery
from harvest.run.seeds import Seeds
from harvest.run.traps import Traps
from harvest.search.indexing import Indexing
from harvest.stop import Stop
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
        with _demo_served(plan), _workplace(plan, options) as plan, registry.fresh() as parts:
            parts.add(options)
            if archive := open_archive(plan.config, Project(plan.folder).private, events, stop):
                parts.add(closing(archive))
                plan = dataclasses.replace(plan, config=archive.config)
            _add_storage(parts, plan, events, options.journal, archive)
            for extend in extensions:
                extend(parts)
            _add_crawl(parts, plan, stop, archive)
            parts.get(Session).begin()
            views = None if options.dry_run else parts.add(Views(parts, stop))
            indexing = None if options.dry_run else parts.add(Indexing(parts, stop))
            run = Invocation().run()
            if views and indexing:
                views.conclude()  # while the versions that it compares are still there
                if run.status == ExitStatus.COMPLETE:
                    apply_retention(parts.get(DataManager), plan.config.history)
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
        publisher = Publisher(stop)
        # The start page of an archive is known only from where a run has landed.
        known = dict.fromkeys((*plan.config.url, *data.landings()))
        starts = [entry for url in known if (entry := data.catalog.find(url))]
        damaged = publisher.publish(starts)
        publisher.write_index(starts)
        if remark := parts.get(Localizer).remark_on_edits():
            parts.get(Events).log("warning", remark)
        data.commit()
        Views(parts, stop).conclude()
        parts.add(Indexing(parts, stop)).conclude()
    if publisher.unwritten:
        raise KeyboardInterrupt if stop.is_set() else StoppedError(publisher.shortfall())
    if damaged:
        raise ProjectError(
            f"{len(damaged)} stored files are damaged, such as {damaged[0].url}; refresh to mend"
        )


def _demo_served(plan: Plan) -> AbstractContextManager[object]:
    """The demo's site has no server but this, and the port is part of its address."""
    if not Project(plan.folder).demo_mark.exists():
        return nullcontext()
    from harvest import demo

    return demo.served(urlsplit(plan.config.url[0]).port or 0)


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
            with project.undisturbed():
                DataManager(project).close()  # says so if the records are damaged
                shutil.copytree(
                    project.records,
                    scratch.records,
                    ignore=shutil.ignore_patterns("backup-*"),
                    copy_function=shutil.copyfile,
                )
                scratch.records.chmod(0o700)
        yield dataclasses.replace(plan, folder=scratch.folder)


def _add_storage(
    parts: Registry,
    plan: Plan,
    events: Events,
    journal: Journal | None = None,
    archive: Archive | None = None,
) -> DataManager:
    project = Project(plan.folder)
    parts.add(plan)
    parts.add(plan.config)
    parts.add(events)
    plugins.load(parts)
    data = parts.add(DataManager(project, journal))
    close_if_privileged(data, plan.config, bool(archive and archive.is_signed_in))
    if archive and archive.key:
        Privacy(data).settle_key(archive.key)
    parts.add(Localizer(Snapshot(data), plan.config, project.site))
    return data


def _add_crawl(parts: Registry, plan: Plan, interrupt: threading.Event, archive: Archive | None) -> None:
    """A part looks up its collaborators when it is built, so each comes after those that it needs."""
    config, data = plan.config, parts.get(DataManager)
    parts.add(Logs(data.project))
    parts.add(Identity(plan.url_credentials))
    parts.add(ConnectionSemaphore(config.connections.total))
    parts.add(ThreadPool(config.threads, data.project.name))
    parts.add(Scope(data.landings()))
    parts.add(Parsers(data))
    parts.add(StoredEvidence(data))
    if config.scan:
        parts.extend(Rule, CheckBeyondScope())
    if archive:
        parts.extend(Rule, Captured(archive))
    parts.add(Connector(archive))
    parts.add(Acting(archive.may_hold) if archive else Acting())
    for part in (Spelling, Rules, ReplyFilters, Robots, Posts, Progress):
        parts.add(part())
    parts.add(Frontier(data.note("hosts", dict[str, Experience]) or {}))
    parts.add(Stop(interrupt)).on_request(parts.get(Frontier).close, parts.get(Connector).abort)
    parts.add(Publisher(interrupt))
    for step in (Monitor, Walk, Trials, Reader, Session, Fetcher, Retries, Seeds, Crawler):
        parts.add(step())
    parts.get(Walk).gates += [parts.get(Trials), Stamps()]
    for phase in (Recheck, Doubts, Recovery, Sitemaps):
        parts.extend(Phase, phase())
    add_script_phases(parts)
    if archive:
        parts.extend(Phase, Captures(archive))
    parts.extend(Phase, FilterEffects())
    parts.extend(Phase, Traps())
    parts.extend(Phase, Backlog())
