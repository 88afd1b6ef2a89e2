"""False alerts and caught bursts, on real posts that are given new times.

    python benchmarks/analysis/alerts.py POSTS EVENTS [--seeds 1 2 3] [--disasters POSTS EVENTS]

POSTS is the output of `tidings read`, and EVENTS that of `tidings detect` on it (or a folder of parquet). The
model's results do not depend on a post's time, so it runs once, and its events move with their posts.
"""

import argparse
import random
import shutil
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import msgspec
from msgspec.structs import replace

from tidings.config.settings import load_settings
from tidings.pipeline.analysis.analysis import Analysis
from tidings.pipeline.analysis.wording import Wording
from tidings.pipeline.forgetting.memory import Forgotten
from tidings.pipeline.parquet import read_events
from tidings.pipeline.patterns import Pattern
from tidings.pipeline.records import Event, Post, count_by_minute, digest
from tidings.pipeline.sinks.folders import LocalFolder

START, DAYS, HOUR = datetime(2021, 5, 1, tzinfo=UTC), 30, timedelta(hours=1)
BURSTS, BURST_REPORTS, COPIES = 28, 20, 100
# The share of a day's posts in each hour: six times as many in the evening as before dawn.
RHYTHM = [4, 3, 2, 2, 2, 3, 5, 7, 9, 10, 10, 10, 11, 11, 10, 10, 11, 12, 12, 12, 11, 9, 7, 5]


def load(posts_file, events_path):
    """Each post with its events."""
    if Path(events_path).is_dir():
        events = msgspec.convert(read_events(Path(events_path)).to_pylist(), list[Event])
    else:
        events = msgspec.json.Decoder(Event).decode_lines(Path(events_path).read_bytes())
    by_post = defaultdict(list)
    for event in events:
        by_post[event.post_id].append(event)
    posts = msgspec.json.Decoder(Post).decode_lines(Path(posts_file).read_bytes())
    return [(post, by_post[post.id]) for post in posts]


def moved(item, time, suffix=""):
    post, events = item
    same = {"created_at": time, "time_precision": "second", "source": "file"}
    new = [replace(one, id=digest(one.id, suffix), post_id=post.id + suffix, **same) for one in events]
    return replace(post, id=post.id + suffix, **same), new


def retimed(items, chance, rhythm):
    def time():
        hour = chance.choices(range(24), RHYTHM if rhythm else None)[0]
        return START + timedelta(days=chance.randrange(DAYS), hours=hour, seconds=chance.randrange(3600))

    return [moved(item, when) for item, when in zip(items, sorted(time() for _ in items), strict=True)]


def alerts_for(background, *additions):
    """The alerts for the background with each addition in turn, as for two files given to one run."""
    with tempfile.TemporaryDirectory() as folder:
        stored = Path(folder) / "background"
        store(stored, background).close()
        for number, added in enumerate(additions):
            with closing(store(shutil.copytree(stored, Path(folder) / str(number)), added)) as analysis:
                yield analysis.judge()


def store(state, items):
    analysis = Analysis(load_settings(state=state), Forgotten(LocalFolder(state / "events")))
    counts = count_by_minute(post for post, _ in items).counts
    analysis.add([event for _, events in items for event in events], counts)
    return analysis


def take_bursts(items, chance):
    """Half are of the ten commonest types, and half of rarer ones. Their posts leave the background."""
    by_type = defaultdict(list)
    for item in items:
        for event in item[1]:
            by_type[event.type].append((event, item))
    ranked = [one for one in sorted(by_type, key=lambda one: -len(by_type[one])) if len(by_type[one]) >= 45]
    half = BURSTS // 2
    types = [(one, "common") for one in (ranked[:10] * 2)[:half]]
    types += [(one, "rare") for one in chance.sample(ranked[10:], half)]
    chance.shuffle(types)
    taken, bursts = set(), []
    for number, (name, kind) in enumerate(types):
        distinct = {}
        for event, item in chance.sample(by_type[name], len(by_type[name])):
            if len(distinct) < BURST_REPORTS and item[0].id not in taken:
                distinct.setdefault(Wording.of(event).words, item)
        reports = list(distinct.values())
        assert len(reports) == BURST_REPORTS, f"too few distinct reports of {name}"
        taken.update(post.id for post, _ in reports)
        start = START + timedelta(days=2 + number, seconds=chance.randrange(16 * 3600))
        bursts.append((name, kind, start, reports))
    return bursts, [item for item in items if item[0].id not in taken]


def copies_of(item, start, chance):
    """As they come on a platform: plain, as old-style reposts, and with links or tags of their own."""
    for number in range(COPIES):
        before = chance.choice(["", "", f"RT @reader{number}: ", "Wow. "])
        after = chance.choice(["", "", f" https://t.co/{number:08}", " #news", f" @friend{number}"])
        post, events = moved(item, start + chance.random() * HOUR, f"-{number}")
        text, shift = before + post.text + after, len(before)

        def shifted(span, shift=shift):
            return span and type(span)(span.concept, span.text, span.start + shift, span.end + shift)

        roles = ("subject", "predicate", "object")
        yield post, [replace(e, text=text, **{r: shifted(getattr(e, r)) for r in roles}) for e in events]


def measure(items, seed, options):
    chance, result = random.Random(seed), Counter()
    bursts, rest = take_bursts(items, chance)
    kept = sorted(chance.sample(range(len(rest)), min(options.posts, len(rest))))
    rest = [rest[number] for number in kept]
    if not options.in_order:
        chance.shuffle(rest)
    background = retimed(rest, chance, options.rhythm)
    added, floods = [], []
    for _, _, start, reports in bursts:
        for item in reports:  # the model misses some reports of a real burst
            found = item if chance.random() < options.recall else (item[0], [])
            added.append(moved(found, start + chance.random() * HOUR))
    for _, _, start, reports in bursts[::3]:
        floods.append((reports[0][1][0].predicate.concept, start - 4 * HOUR))
        added += copies_of(reports[0], start - 4 * HOUR, chance)
    false, raised = alerts_for(background, [], added)
    result["false"], raised = len(false), [alert for alert in raised if alert.type]
    known, delays = {alert.id for alert in false}, []
    for name, kind, start, _ in bursts:
        during = [a for a in raised if start <= a.end <= start + HOUR]
        own = [a for a in during if Pattern(a.type).matches(name)]
        later = [a for a in raised if start + HOUR < a.end <= start + 26 * HOUR and name in a.types]
        others = [a for a in during + later if a not in own[:1] and a.id not in known]
        others = [
            a for a in others if a in during or not any(0 <= (a.end - b[2]) / HOUR <= 1 for b in bursts)
        ]
        result.update({kind: 1, f"{kind} caught": bool(own), f"{kind} once": bool(own) and not others})
        delays += [(own[0].end - start).seconds / 60] if own else []
        if options.verbose and (others or not own):
            print(
                "  burst", name, start, [(a.type, str(a.end), a.observed, a.expected) for a in own + others]
            )
    result["floods"] = len(floods)
    result["floods alerted"] = sum(
        any(one in a.type and 0 <= (a.end - start) / HOUR <= 2 and a.id not in known for a in raised)
        for one, start in floods
    )
    for alert in false if options.verbose else ():
        print("  false", alert.type, alert.start, alert.end, alert.observed, alert.expected)
    print(f"seed {seed}: {dict(result)}; median delay {median(delays):.0f} min", flush=True)
    return result


def measure_disasters(items, disasters, seed, options):
    """A disaster is a run of posts. Each keeps its own pace, and starts on a day of its own."""
    chance = random.Random(seed)
    background = retimed(chance.sample(items, min(options.posts, len(items))), chance, options.rhythm)
    names = sorted(disasters)
    chance.shuffle(names)
    added, owner, busiest, result = [], {}, {}, Counter()
    for number, name in enumerate(names):
        posts = sorted(disasters[name], key=lambda item: item[0].created_at)
        onset = posts[len(posts) // 20][0].created_at  # the files begin with a few stray posts
        shift = START + timedelta(days=2 + number, seconds=chance.randrange(86_400)) - onset
        own = [moved(item, item[0].created_at + shift) for item in posts]
        own = [item for item in own if START <= item[0].created_at < START + timedelta(days=DAYS)]
        owner |= {post.id: name for post, _ in own}
        added += own
        reports = defaultdict(dict)
        for post, events in own:
            for event in events:
                reports[event.type].setdefault(Wording.of(event).words, post.created_at)
        hours = (
            (sum(first <= time < first + HOUR for time in times.values()), first)
            for times in reports.values()
            for first in times.values()
        )
        busiest[name] = max(hours, default=(0, START))
    by_disaster = defaultdict(list)
    (raised,) = alerts_for(background, added)
    for alert in raised:
        owners = Counter(owner.get(example.post_id) for example in alert.examples)
        named = [name for name, count in owners.most_common() if name and count >= 2]
        by_disaster[named[0] if named else None].append(alert)
    for name in sorted(names):
        (reports, start), own = busiest[name], by_disaster[name]
        result.update(disasters=1, caught=bool(own), once=len(own) == 1)
        if reports >= BURST_REPORTS:
            result.update(large=1, large_in_time=any(alert.end <= start + HOUR for alert in own))
        if options.verbose:
            print(f"  {name}: {reports} in its busiest hour;", [(a.type, a.observed) for a in own])
    result["other alerts"] = len(by_disaster[None])
    print(f"seed {seed}: {dict(result)}", flush=True)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs=2, metavar="FILE")
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102, 103])
    parser.add_argument("--posts", type=int, default=10**9, help="use only this many, over the 30 days")
    parser.add_argument("--recall", type=float, default=1, help="the share of a burst that is detected")
    parser.add_argument("--rhythm", action="store_true", help="a daily rhythm instead of a steady rate")
    parser.add_argument("--in-order", action="store_true", help="keep the posts' order, and so real news")
    parser.add_argument("--disasters", nargs=2, metavar=("FOLDER", "EVENTS"), help="one POSTS file for each")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    items, total = load(*options.files), Counter()
    for seed in options.seeds:
        if options.disasters:
            folder, events = options.disasters
            disasters = {file.stem: load(file, events) for file in Path(folder).iterdir()}
            total.update(measure_disasters(items, disasters, seed, options))
        else:
            total.update(measure(items, seed, options))
    print(f"in {DAYS * len(options.seeds) / 7:.1f} weeks: {dict(total)}")


if __name__ == "__main__":
    main()
