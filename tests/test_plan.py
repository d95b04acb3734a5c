import shutil
from pathlib import Path

import pytest

from harvest.config.naming import default_name
from harvest.data.plan import find_project, plan_for
from harvest.data.project import Project
from harvest.errors import ProjectError, UsageError

DOCS = "https://example.org/docs/"


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(target, *settings, name=None):
    plan = plan_for(str(target), name=name, settings=settings)
    Project(plan.folder).create()
    plan.save()
    return plan


def write(path, content):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(content, "utf-8")
    return path


def all_text(folder):
    return "".join(path.read_text("utf-8") for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://www.example.org/", "example.org"),
        ("https://example.org/docs", "example.org-docs"),
        ("https://example.org/docs/index.html?a=b", "example.org-docs"),
        ("https://example.org/docs/3.11", "example.org-docs-3.11"),
        ("http://ann:secret@127.0.0.1:8000/caf%C3%A9/", "127.0.0.1-8000-café"),
        ("https://con.example.org/", "site-con.example.org"),
        ("file:///srv/site/", "srv-site"),
        ("file:///", "site"),
    ],
)
def test_default_names(url, name):
    assert default_name(url) == name


def test_paths_in_a_config_are_relative_to_it(tmp_path):
    config = write("configs/a.yaml", f"url: {DOCS}\nprojects: ../out")
    assert plan_for(config).folder == tmp_path / "out/example.org-docs"
    assert plan_for(config, Path("other"), "b").folder == tmp_path / "other/b"


def test_settings_last_one_run_unless_it_creates_the_project():
    saved(DOCS, "depth=2", name="docs")
    assert saved("docs", "depth=5", "retries=0").config.depth == 5
    for later in (plan_for("docs"), plan_for(DOCS, name="docs"), plan_for("projects/docs/project.yaml")):
        assert (later.config.depth, later.config.retries) == (2, 3)


def test_edits_to_the_source_apply_and_win_over_kept_settings():
    source = write("a.yaml", f"url: {DOCS}\nname: docs\nretries: 1\ndepth: 1\nlimits: {{files: 9}}")
    saved(source, "depth=2", "threads=4")
    assert saved(source).config.depth == 2
    write(source, f"url: {DOCS}\nname: docs\ndepth: 3")
    config = saved("docs").config
    assert (config.depth, config.threads, config.retries, config.limits.files) == (3, 4, 3, None)
    Path(source).unlink()
    assert plan_for("docs").config == config


def test_a_source_reused_for_another_site_no_longer_counts():
    saved(write("a.yaml", f"url: {DOCS}\ndepth: 1"))
    write("a.yaml", "url: https://example.com/\ndepth: 7")
    config = plan_for("example.org-docs").config
    assert (config.url, config.depth) == ((DOCS,), 1)


def test_edits_and_comments_in_the_saved_config_stay():
    config = saved(DOCS, name="docs").folder / "project.yaml"
    write(config, f"url: {DOCS}\ndepth: 4  # mine\n")
    assert saved("docs").config.depth == 4
    assert "# mine" in config.read_text()


def test_a_moved_project_is_where_its_folder_is(tmp_path):
    saved(write("old/a.yaml", f"url: {DOCS}\nname: docs\nprojects: out"))
    shutil.copytree("old", "new")
    write("new/a.yaml", f"url: {DOCS}\nname: docs\nprojects: out\ndepth: 1")
    assert plan_for("new/out/docs").config.depth == 1
    shutil.move("old/out/docs", "renamed")
    plan = plan_for("renamed")
    assert (plan.folder, plan.source) == (tmp_path / "renamed", tmp_path / "old/a.yaml")


@pytest.mark.parametrize("other", ["https://example.com/docs/", "https://blog.example.org/"])
def test_an_unrelated_url_is_refused(other):
    Project(saved(write("a.yaml", f"url: {DOCS}\nname: docs")).folder).bodies.mkdir()
    write("a.yaml", f"url: {other}\nname: docs")
    for target in (other, "a.yaml", "projects/docs"):
        with pytest.raises(UsageError, match="another --name"):
            plan_for(target, name="docs")


def test_a_mistyped_url_can_be_put_right_while_nothing_is_saved(mirror, site, other_site):
    other_site.routes["/"] = "<p>Here"
    assert mirror(site.url + "nothing/").status == 1
    result = mirror(other_site.url)
    assert (result.status, result.urls) == (0, {other_site.url})
    assert mirror(site.url).status == 2


def test_nothing_carries_over_to_another_site():
    saved(write("a.yaml", f"url: {DOCS}\nname: docs\ndepth: 1"), "retries=0")
    saved("https://example.com/", "threads=2", name="docs")
    plan = plan_for("docs")
    assert (plan.source, plan.config.depth, plan.config.retries, plan.config.threads) == (None, None, 3, 2)
    assert saved("a.yaml").config.threads == 64


def test_a_related_url_joins_the_starts():
    saved(DOCS, name="docs")
    assert plan_for(DOCS + "api/", name="docs").config.url == (DOCS, DOCS + "api/")


def test_a_password_in_a_url_is_used_and_never_saved():
    url = "https://ann:hunter%402@example.org/docs/"
    plan = saved(write("a.yaml", f"url: {url}\nname: docs"))
    assert plan.config.url == (DOCS,)
    assert (
        plan.url_credentials == saved("docs").url_credentials == {"https://example.org": ("ann", "hunter@2")}
    )
    assert "hunter" not in all_text(plan.folder) + repr(plan)
    Path("a.yaml").unlink()
    assert plan_for("docs").url_credentials == {"https://example.org": ("ann", "NOT-SAVED")}
    assert plan_for(url, name="docs").url_credentials == plan.url_credentials


def test_a_password_typed_into_the_saved_config_is_taken_out():
    folder = saved(DOCS, name="docs").folder
    write(folder / "project.yaml", "url: https://ann:hunter2@example.org/docs/")
    assert saved("docs").url_credentials["https://example.org"] == ("ann", "hunter2")
    assert "hunter" not in all_text(folder)


def test_a_project_of_an_unknown_format_is_refused_untouched():
    folder = saved(DOCS, name="docs").folder
    write(folder / ".harvest/format", "99")
    before = all_text(folder)
    for attempt in (
        lambda: saved(DOCS, "depth=1", name="docs"),
        lambda: saved("docs"),
        lambda: find_project("docs"),
    ):
        with pytest.raises(ProjectError, match="format version"):
            attempt()
    assert all_text(folder) == before


def test_a_folder_of_the_users_own_is_not_taken_over():
    Path("projects").mkdir()
    write("projects/mine/index.html", "mine")
    with pytest.raises(UsageError, match="not a harvest project"):
        plan_for(DOCS, name="mine")


def test_a_missing_config_is_not_taken_for_a_host():
    with pytest.raises(UsageError, match=r"cannot read site\.yaml"):
        plan_for("site.yaml")


HAND_EDITED = f"""\
# Why I keep this.
url: {DOCS}  # the manual
Fetch-Level: folder  # for now

filters:
  # Too large.
  - exclude: '*.zip#old'  # see the ticket
limits:
    files: 10  # a trial
    queue: 5  # so few
    # size: 1GB
auth: {{follow: [a]}}  # harmless
only: [a]  # first
only: [b]  # second
types.exclude: pdf  # dotted
# The end.
"""


@pytest.mark.parametrize(
    ("remedy", "old", "new"),
    [
        ("fetch_level: site", "Fetch-Level: folder", "fetch_level: site"),
        ("limits: {queue: null}", "queue: 5", "queue: null"),
        ("limits: {file_size: 5MB}", "# so few\n", "# so few\n    file_size: 5MB\n"),
        ("filters: [{include: x}]", "ticket\n", "ticket\n  - include: x\n"),
        ("robots: false", "# dotted\n", "# dotted\nrobots: false\n"),
        ("auth: {follow: [b]}", "auth: {follow: [a]}", "auth:\n  follow:\n  - a\n  - b"),
        ("only: [c]", "only: [a]  # first\nonly: [b]", "# first\nonly:\n- a\n- b\n- c"),
        ("types: {exclude: []}", "types.exclude: pdf", "types:\n  exclude: []"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_a_remedy_changes_only_its_own_lines(remedy, old, new, newline):
    config = saved(DOCS, name="docs").folder / "project.yaml"
    config.write_text(HAND_EDITED, newline=newline)
    plan = plan_for("docs").with_remedy(remedy)
    plan.save()
    assert config.read_bytes() == HAND_EDITED.replace(old, new).replace("\n", newline).encode()
    assert plan_for("docs").config == plan.config


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        f"# één\n{{url: '{DOCS}',  # two\n depth: 1}}",
        f"---\n# één\n  url: {DOCS}\n  depth:  # two\n    1\n...\n",
        f"url: {DOCS}\ndepth: 1 # één\nlimits:\ncontact: >\n  me\n\n# two",
    ],
)
def test_comments_stay_in_any_layout(text, encoding):
    config = saved(DOCS, name="docs").folder / "project.yaml"
    config.write_text(text, encoding)
    plan = (
        plan_for("docs").with_remedy("depth: 2").with_remedy("limits: {queue: 7}").with_remedy("robots: no")
    )
    plan.save()
    assert plan_for("docs").config == plan.config and plan.config.depth == 2
    assert all(comment in config.read_text("utf-8") for comment in ("# één", "# two"))


def test_a_change_in_the_source_leaves_the_comments_in_the_saved_config():
    config = saved(write("a.yaml", f"url: {DOCS}\ndepth: 1\ndelay: 1"), name="docs").folder / "project.yaml"
    write(config, f"url: {DOCS}\ndelay: 1  # be kind\ndepth: 1  # mine\n")
    write("a.yaml", f"url: {DOCS}\ndepth: 2")
    saved("docs")
    assert config.read_text() == f"url: {DOCS}\n# be kind\ndepth: 2  # mine\n"
