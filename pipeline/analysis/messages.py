"""An alert in words: one line for a terminal, and a message for Slack."""

from urllib.parse import quote

from tidings.pipeline.analysis.records import Alert
from tidings.pipeline.places.gazetteer import place_name
from tidings.pipeline.records import Event

_SLACK_EXAMPLES = 3
_SLACK_CHARS = 500  # escapes can make it five times as long, and a block takes 3,000
_SLACK_LINK_CHARS = 1_000


def headline(alert: Alert) -> str:
    if alert.kind == "silence":
        minutes = round((alert.end - alert.start).total_seconds() / 60)
        return (
            f"No posts from {alert.source} for {minutes:,} minutes after {alert.start:%Y-%m-%d %H:%M} UTC, "
            f"against {alert.expected:,.0f} expected"
        )
    hours = round((alert.end - alert.start).total_seconds() / 3600)
    place = f" in {place_name(alert.country, alert.region)}" if alert.country else ""
    expected = f"{alert.expected:,.1f}" if alert.expected >= 0.1 else "under 0.1"
    return (
        f"{alert.type}{place}: {alert.observed:,} reports in the {'hour' if hours == 1 else 'day'} to "
        f"{alert.end:%Y-%m-%d %H:%M} UTC, against {expected} expected"
    )


def for_slack(alert: Alert) -> dict[str, object]:
    """A post cannot mention a channel, make a link or format anything."""
    title = headline(alert)
    blocks: list[dict[str, object]] = [{"type": "section", "text": _plain(title)}]
    for example in [one for one in alert.examples if one.text][:_SLACK_EXAMPLES]:
        blocks += {"type": "divider"}, {"type": "section", "text": _plain(example.text)}
        if credit := _credit(example):
            blocks.append({"type": "context", "elements": credit})
    return {"text": _escaped(title), "mrkdwn": False, "unfurl_links": False, "blocks": blocks}


def _credit(example: Event) -> list[dict[str, object]]:
    elements = [_plain(example.author)] if example.author else []
    link = quote(example.url or "", safe=":/?&=#%@+,;", errors="replace")
    if link.startswith(("https://", "http://")) and len(link) <= _SLACK_LINK_CHARS:
        elements.append({"type": "mrkdwn", "text": f"<{_escaped(link)}|Open the post>", "verbatim": True})
    return elements


def _plain(text: str) -> dict[str, object]:
    cut = text[:_SLACK_CHARS] + ("…" if len(text) > _SLACK_CHARS else "")
    return {"type": "plain_text", "text": _escaped(cut), "emoji": False}


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
