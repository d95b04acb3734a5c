"""A figure that grows over a run, as an area in SVG. Its labels are HTML, so they stay legible on a phone."""

from collections.abc import Callable

from harvest.views.markup import Markup, tag
from harvest.wording import span

_WIDTH, _HEIGHT = 600, 200


def chart(title: str, points: list[tuple[float, int]], label: Callable[[int], str]) -> Markup:
    """`points` holds seconds and amounts."""
    seconds, most = points[-1][0], max(amount for _, amount in points)
    line = " ".join(
        f"{_WIDTH * time / (seconds or 1):.1f},{_HEIGHT * (1 - amount / (most or 1)):.1f}"
        for time, amount in points
    )
    drawing = tag(
        "svg",
        tag("path", d=f"M0,0H{_WIDTH}M0,{_HEIGHT // 2}H{_WIDTH}M0,{_HEIGHT}H{_WIDTH}", class_="grid"),
        tag("polygon", points=f"0,{_HEIGHT} {line} {_WIDTH},{_HEIGHT}"),
        tag("polyline", points=line),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        preserveAspectRatio="none",
        role="img",
        aria_label=f"{title}: {label(most)} in {span(seconds)}",
    )
    ticks = (tag("span", text) for text in ("0", span(seconds / 2), span(seconds)))
    caption = tag("figcaption", title, tag("b", label(most)))
    return tag("figure", caption, drawing, tag("div", ticks, class_="ticks", aria_hidden="true"))
