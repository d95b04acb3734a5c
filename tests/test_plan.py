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
