"""The commands that send no request: init, list, status and why, and completion."""

import os
import shutil
import signal
import subprocess
import sys
from functools import partial

import pytest

from harvest.config.schema import FetchLevel
from harvest.data.plan import plan_for
from tests.support.server import html, linking, moved
from tests.support.terminal import Terminal, needs_posix

QUESTIONS = ["(URL): ", "[example.org-docs]: ", "[unlimited]: ", "[folder]: "]


@pytest.fixture
def mirrored(site, mirror):
    site.routes = {
        "/docs/": linking("a", "old"),
        "/docs/a": linking("b.zip", "missing", "/blog/"),
        "/docs/old": moved("new"),
        "/docs/new": html("New"),
    }
    return mirror(site.url + "docs/", filters=[{"exclude": "*.zip"}])


def test_init_writes_a_config_without_its_password_and_never_over_another(mirror, tmp_path):
    config = tmp_path / "site.yaml"
    child = mirror.spawn("init", "https://ann:hunter2@example.org/docs/", "-o", config)
    assert "SITE_PASSWORD" in mirror.wait(child).stdout
    written = config.read_text("utf-8")
    assert "hunter2" not in written
    assert plan_for(str(config), tmp_path).url_credentials == {
        "https://example.org": ("ann", "${SITE_PASSWORD}")
    }
    assert mirror.cli("init", "example.com", "-o", config).status == 2
    assert config.read_text("utf-8") == written


@needs_posix
def test_init_asks_again_after_a_bad_answer(mirror, tmp_path):
    with Terminal(mirror, "init", cwd=tmp_path) as terminal:
        answers = ["example.org/docs/", "", "many", "2", "Site"]
        for question, answer in zip([*QUESTIONS[:3], *QUESTIONS[2:]], answers, strict=True):
            terminal.expect(question)
            terminal.type(answer + "\n")
        assert terminal.finish() == 0
    config = plan_for(str(tmp_path / "project.yaml"), tmp_path).config
    assert (config.url, config.depth, config.fetch_level) == (
        ("https://example.org/docs/",),
        2,
        FetchLevel.SITE,
    )


@needs_posix
@pytest.mark.parametrize("answered", range(len(QUESTIONS)))
def test_init_can_be_left_at_any_question(mirror, tmp_path, answered):
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with Terminal(mirror, "init", cwd=tmp_path, preexec_fn=heed_ctrl_c) as terminal:
        terminal.type("".join(["example.org/docs/\n", "\n", "\n"][:answered]))
        terminal.expect(QUESTIONS[answered])
        if answered % 2:
            terminal.child.send_signal(signal.SIGINT)
            terminal.type("\n")  # Python notices a signal that came just before its read only after it
        else:
            terminal.type("\x04")
        assert terminal.finish() == 130
    assert not list(tmp_path.iterdir()) and "Traceback" not in terminal.output


def test_list_and_status_never_load_the_catalog(mirrored, mirror, monkeypatch):
    monkeypatch.delattr("harvest.data.reading.ProjectReader.catalog")
    row = mirror.cli("list", "--projects", mirror.projects).stdout.splitlines()[1].split()
    assert (row[:2], row[4:6]) == (["mirror", "complete"], ["3", "3"])
    assert "3 pages" in mirror.cli("status", "mirror", "--projects", mirror.projects).stdout


def test_list_goes_on_past_a_project_that_it_cannot_read(mirrored, mirror):
    shutil.copytree(mirror.folder, mirror.projects / "future")
    (mirror.projects / "future/.harvest/format").write_text("99")
    result = mirror.cli("list", "--projects", mirror.projects, "--json")
    assert [(line["project"], line["standing"]) for line in result.json] == [
        ("future", "unreadable"),
        ("mirror", "complete"),
    ]
    assert result.status == 1 and "format version" in result.stderr


def test_an_unknown_project_is_answered_with_the_known_ones(mirrored, mirror):
    result = mirror.cli("status", "mirorr", "--projects", mirror.projects)
    assert result.status == 2 and "which has mirror" in result.stderr


@pytest.mark.parametrize(
    ("url", "outcome", "rule", "chain"),
    [
        ("b.zip", "skipped", "filters", ["", "a"]),
        ("/blog/", "skipped", "fetch_level", ["", "a"]),
        ("{authority}/docs/b.zip#part", "skipped", "filters", ["", "a"]),
    ],
)
def test_why_names_the_chain_and_the_rule(mirrored, mirror, site, url, outcome, rule, chain):
    [why] = mirror.command("why", url.format(authority=site.authority), "--json").json
    assert (why["outcome"], why["rule"]) == (outcome, rule)
    assert why["chain"] == [f"{site.url}docs/{page}" for page in chain]


def test_why_explains_errors_redirects_and_unknown_urls(mirrored, mirror, site):
    assert "404" in mirror.command("why", "missing").stdout
    assert str(mirrored.file(site.url + "docs/new")) in mirror.command("why", "old").stdout
    unknown = mirror.command("why", "/other/b.zip")
    assert unknown.status == 1 and f"{site.url}docs/b.zip" in unknown.stderr


@needs_posix
@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("refr", ["refresh"]),
        ("refresh --acc", ["--accept"]),
        ("status mi", ["mirror"]),
        ("run --set limits.file_", ["limits.file_size="]),
    ],
)
def test_bash_completes(tmp_path, words, offered):
    (tmp_path / "projects/mirror/.harvest").mkdir(parents=True)
    (tmp_path / "projects/mirror/.harvest/format").write_text("1")
    program = tmp_path / "harvest"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m harvest "$@"\n')
    program.chmod(0o755)
    script = f"""
        eval "$(_HARVEST_COMPLETE=bash_source harvest)"
        COMP_WORDS=(harvest {words}); COMP_CWORD={len(words.split())}
        $(complete -p harvest | grep -o '_harvest[a-z_]*') harvest
        echo "${{COMPREPLY[@]}}"
    """
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    bash = subprocess.run(
        ["bash", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert bash.stdout.split() == offered
