"""The crawl changes nothing on a site, and still saves the pages that only talk of changing things."""

import re

import pytest

from harvest.rules.verbs import Weight, verb_of
from tests.net.forum import ACTING
from tests.support.server import Reply, html, linking, moved
from tests.support.sites import paths, words

FOR_ANYONE = """
/items/5/delete /beitrag/5/loeschen /message/5/supprimer /wiadomosc/5/usu%C5%84
/index.php?aktion=loeschen&id=5 /borrar.php?id=5 /deletePost.aspx?id=1 /a?_wpnonce=1 /t/1/upvote
/shop?add-to-cart=5 /a?unsubscribe=1 /?do[delete]=1 /orders/5/refund /removefromcart/3
/index.php?action=buy_now&products_id=5 /delete_forum_post_now.php?id=3 /x/3?_method=DELETE
/?q=node/5/delete /posts/5/delete.json /user/5/impersonate /items/5/delete;jsessionid=a1
"""
FOR_A_USER = """
/users/sign_out /logout.html /Account/LogOff /index.php?title=Special:UserLogout
/index.php/Special:UserLogout /post_delete.php /mail/mark-all-as-read /notifications/markread
/doku.php?id=a&do=edit /index.php?action=logout;a1=b2 /ucp.php?mode=logout&sid=1 /watchTopic?t=1
/delete/report.pdf /logmeout /files/remove/notes.md /post/5/delete.html /delete.html?id=3 /cart/add/5
/cart/add?id=5 /cart.php?add=5 /invitations/5/accept /posts/5/edit /notifications/read-all
/?action=deletefile /unsub?u=3 /cancel-subscription /tags/delete?id=1 /wiki/Home/delete /wiki/logout
/wiki/unsubscribe /cart/clear /inbox/empty-trash /account/close /messages/5/read /todo/5/done /cerrar-sesion
/se-deconnecter /d%C3%A9connexion /logga-ut /%C3%A7%C4%B1k%C4%B1%C5%9F /%D0%B2%D1%8B%D1%85%D0%BE%D0%B4
/api/remove?id=3 /docs/delete/ /delete/blue-widget /items/delete/2019 /index.php?r=site/logout
/index.php?task=article.delete&cid=3 /index.php?r=post/delete&id=3 /index.php?page=delete&id=3
/deleteCustomer.php?id=4 /Employees/DeleteEmployee/4 /news_del.php?id=4 /index.php?del_cat=4
/logout;jsessionid=abc /j_spring_security_logout /logout.action /admin/clear-cache /notices/5/dismiss
/wp-admin/?welcome=0 /wp-admin/upload.php?mode=list /blog/wp-admin/post-new.php
"""
FOR_NOBODY = """
/ /docs/sql-delete.html /icons/delete.png /blog/how-to-delete-a-file /search?q=delete /catalogout /voters
/a.pdf?token=1 /market?page=2 /?action=view /people/mark /people/mark-twain /bookmarks /blog/block-storage
/doku.php?id=wiki:delete /display/DEV/How+to+remove+a+user /docs/lock-files/x /wiki/Vote /tags/like/
/view?annonce_id=3 /docs/15/sql-delete.html /docs/delete/index.html /archive/2020/ /icons/16/delete.png
/help/edit /docs/git-revert /news/2016/vote-results /recipes/remove-stains /watch?v=abc /videos/watch/12
/wiki/Purge_(film) /commit?hash=abc123 /files/vote/results.pdf /vote/2024/ /index.php/Help:Delete
/index.php/Logout_procedure /index.php/Login /index.php?title=Edit /2018/03/how-we-vote/ /icons/logout.svg
/api/Node/removeChild /wiki/Marina_del_Rey /index.php?title=Delete_key /search?q=delete&page=2
/?r=post/view&id=3 /?task=article.show&id=3 /locales/en/common.json /wiki/Single_logout /city/del-mar/5
/wp-admin/upload.php /gallery?mode=list
"""


def weight(target):
    verb = verb_of("https://example.org" + target)
    return verb and verb.weight


def test_a_verb_weighs_by_its_place():
    assert [target for target in FOR_ANYONE.split() if weight(target) != Weight.CERTAIN] == []
    assert [t for t in FOR_A_USER.split() if weight(t) not in (Weight.SIGNED_IN, Weight.LIKELY)] == []
    assert [target for target in ACTING if not weight(target)] == []
    assert [target for target in FOR_NOBODY.split() if weight(target)] == []


class Items:
    """A list with a link for each item. Asking for one deletes its item."""

    def __init__(self, site, link, answer):
        self.items, self.link, self.answer = set(range(1, 21)), link, answer
        site.routes = {"/": self.listing, "/robots.txt": site.fallback}
        site.fallback = self.delete

    def listing(self, request):
        return html("".join(words(n, 3) + self.link.replace("#", str(n)) for n in sorted(self.items)))

    def delete(self, request):
        self.items.discard(int(re.search(r"\d+(?=\D*$)", request.target)[0]))
        return self.answer or self.listing(request)


@pytest.mark.parametrize(
    "link",
    [
        "<a href=/items/#/delete>x</a>",
        "<a href=/remove/#>x</a>",
        "<a href=/x/# data-method=delete>x</a>",
        "<a href=/x/# data-turbo-method='post'>x</a>",
        """<a onclick="return confirm('Sure?')" href="/x?n=#">x</a>""",
        "<a href=/x/# data-confirm=Sure>x</a>",
        "<a href=/x?n=#>Löschen</a>",
        "<a href='/x?csrf_token=ab&amp;n=#'>x</a>",
    ],
)
def test_a_link_that_shows_that_it_acts_is_never_asked_for(mirror, site, link):
    server = Items(site, link, moved("/", 302))
    result = mirror(site.url)
    assert (result.status, len(server.items)) == (0, 20)
    remedy = re.search(r"`(auth: .*?)`", " ".join(result.run.messages))[1]
    mirror(site.url, "--set", remedy.replace(": ", "=", 1))
    assert len(server.items) == 19


@pytest.mark.parametrize(
    "answer", [moved("/", 302), moved("/thanks", 303), Reply(status=204), html("Done."), None]
)
def test_a_family_without_a_sign_is_left_after_its_first_answer_for_good(mirror, site, answer):
    server = Items(site, "<a href=/do?n=#>x</a>", answer)
    site.routes["/thanks"] = html("Thanks")
    for _ in range(2):
        result = mirror(site.url)
        assert (result.status, len(server.items)) == (0, 19) and "was tried" in result.output


@pytest.mark.parametrize("link", ["/items/%s/delete", "/delete/%s", "/files?remove=%s", "/remove/%s.txt"])
def test_items_that_go_by_name_are_a_family_too(mirror, site, link):
    targets = [link % name for name in ("ash", "birch", "cedar", "elm", "fir")]
    site.routes = {"/": linking(*targets)} | dict.fromkeys(targets, moved("/", 302))
    assert "was tried" in mirror(site.url).output
    assert len(set(site.asked()) & set(targets)) == 1


@pytest.mark.parametrize("answer", [lambda n: html(f"Short {n}"), lambda n: moved(f"/page{n}", 302)])
def test_a_harmless_family_costs_one_request_more_at_most(mirror, site, answer):
    site.routes = {f"/show?n={n}": answer(n) for n in range(20)}
    site.routes |= {"/": linking(*site.routes)} | {f"/page{n}": html(words(n)) for n in range(20)}
    result = mirror(site.url)
    assert all(result.file(f"{site.url}show?n={n}") for n in range(20))
    assert len(site.asked()) <= len(set(site.asked())) + 1


def test_an_item_is_saved_though_another_link_to_it_deletes(mirror, site):
    site.routes = {"/": html("<a href=/item/1 data-method=delete>x</a><a href=/list>all</a>")}
    site.routes |= {"/list": linking("/item/1"), "/item/1": html("one")}
    assert "/item/1" in paths(mirror(site.url), site)


def test_a_stranger_saves_the_pages_about_deleting_and_signing_out(mirror, site):
    targets = ["/docs/logout", "/docs/delete/", "/api/remove?id=3", "/vote/2024/"]
    targets += ["/api/Map/delete", "/api/Set/delete"]
    site.routes = {"/": linking(*targets)} | {target: html(words(target)) for target in targets}
    assert paths(mirror(site.url), site) == set(site.routes)


def test_the_browser_is_held_to_the_same_guard(mirror, site, chromium):
    site.routes["/"] = html("<script>fetch('/items/5/' + 'delete'); fetch('/items/' + 5)</script>")
    mirror(site.url)
    assert site.asked("/items/5") == ["/items/5"]


class Club:
    """Its pages show a teaser once the session has ended. Nothing in them is English."""

    def __init__(self, site, folder, invitation):
        self.left, self.invitation = 10**6, invitation
        self.account = "<button>Oma tili</button>"
        self.auth = {"cookies": str(folder / "cookies.txt")}
        (folder / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tabc\n")
        site.routes["/robots.txt"], site.fallback = site.fallback, self.answer

    def answer(self, request):
        self.left -= bool(request.headers["Cookie"])
        is_member = self.left > 0 and request.headers["Cookie"]
        menu = self.account if is_member else self.invitation
        menu += "".join(f"<a href=/a{n}>{n}</a>" for n in range(30))
        return html(menu + words(request.target) + " MEMBERS" * bool(is_member))


@pytest.mark.parametrize("invitation", ["<button>Liity nyt</button>", ""])
def test_a_session_that_ends_is_noticed_from_the_pages_in_any_language(mirror, site, tmp_path, invitation):
    club = Club(site, tmp_path, invitation)
    for club.left, status in [(15, 3), (10**6, 0), (0, 3), (20, 3)]:
        result = mirror(site.url, auth=club.auth)
        assert result.status == status and ("Renew" in result.output) == bool(status)
        assert result.urls and all("MEMBERS" in result.text(url) for url in result.urls)
    assert len(result.urls) == 31
    club.left, club.account = 10**6, "<button>Profiili</button>"
    assert mirror(site.url, auth=club.auth).status == 0
