"""A members' site with a login form, sessions that can be made to expire, and links that act."""

import secrets
import time
from urllib.parse import parse_qs

from tests.support.server import Reply, html, linking, moved

PASSWORD = "hunter2 &é"
ACTING = (
    "/logout",
    "/post/7/delete",
    "/topic?id=1&action=subscribe",
    "/vote.php?up=1",
    "/forum?mark=topics",
    "/go?csrf_token=1f2e",
)


class Forum:
    """`shut_out` names what a stranger gets; see `answer`."""

    def __init__(self, site, shut_out="redirect", pages=8):
        self.site, self.shut_out = site, shut_out
        self.topics = [f"/t{number}" for number in range(pages)]
        self.action = "/session"
        self.public, self.closed = set(), set()
        self.sessions = {}  # how many requests each has left
        self.lifetime = 10**6
        self.logins = 0
        self.delay = 0
        site.routes["/robots.txt"] = Reply(status=404)
        site.routes["/short"] = moved("/logout?via=short")
        site.fallback = self.answer

    def config(self, **more):
        return {"user": "ann", "password": PASSWORD, "form": {"url": self.site.url + "login"}} | more

    def open_session(self):
        session = secrets.token_hex(8)
        self.sessions[session] = self.lifetime
        return session

    def text(self, topic):
        return f"Members read {' '.join(topic)} here"

    def answer(self, request):
        time.sleep(self.delay)
        cookie = (request.headers["Cookie"] or "").removeprefix("sid=")
        if request.method == "POST":
            return self._sign_in(cookie, parse_qs(request.body.decode()))
        if request.target.startswith("/login"):
            return self._form()
        self.sessions[cookie] = self.sessions.get(cookie, 0) - 1
        member = self.sessions[cookie] >= 0 and request.target not in self.closed
        if request.target in self.public:
            return linking(*self.topics)
        if not member:
            return {
                "redirect": moved("/login?next=" + request.target, 302),
                "form": Reply(self._form().body),
                "403": Reply("no", status=403),
                "404": Reply("no", status=404),
                "440": Reply("no", status=440),
                "meta": html(f'<meta http-equiv=refresh content="0; url=/login?next={request.target}">'),
                "script": html(f'<script>location.replace("/login?next={request.target}")</script>'),
                "notice": html(f"Your session ended before {request.target}"),
                "public": linking("/login", text="Strangers see little"),
            }[self.shut_out]
        if request.target == "/":
            return linking(*self.topics, *ACTING, "/short", "/login")
        return linking("/logout", text=self.text(request.target))

    def _form(self):
        token = secrets.token_hex(8)
        page = f"""<form action=/search><input name=q></form><form method=post action="{self.action}">
            <input type=hidden name=csrf value=t{token}><input name=who><input type=PASSWORD name=word>
            <input type=checkbox name=remember><button name=go value=in>Sign in</button></form>"""
        return Reply(html(page), headers={"Set-Cookie": f"sid={token}; Path=/"})

    def _sign_in(self, cookie, sent):
        if sent != {"csrf": [f"t{cookie}"], "who": ["ann"], "word": [PASSWORD], "go": ["in"]}:
            return self._form()
        self.logins += 1
        return moved("/", 303, **{"Set-Cookie": f"sid={self.open_session()}; Path=/; HttpOnly"})
