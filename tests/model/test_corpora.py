import gzip
import json
from collections import Counter
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tidings.model import ModelError, Ontology
from tidings.model.corpora.ace import read_ace
from tidings.model.corpora.casie import read_casie
from tidings.model.corpora.convert import convert
from tidings.model.corpora.sentences import sentence_bounds
from tidings.model.labels import read_labelled, read_type_names
from tidings.model.training.corpus import without


def article(name, content, *events, off=0):
    """Each event is (subtype, realis, trigger, *arguments), and an argument is (role, type, words)."""

    def mention(words):
        start = content.index(words) + off
        return {"startOffset": start, "endOffset": start + len(words), "text": words}

    written = [
        {"subtype": subtype, "realis": realis, "nugget": mention(trigger)}
        | {"argument": [mention(words) | {"type": t, "role": {"type": r}} for r, t, words in arguments]}
        for subtype, realis, trigger, *arguments in events
    ]
    return {"sourcefile": f"{name}.txt", "content": content, "cyberevent": {"hopper": [{"events": written}]}}


def lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read(reader, path):
    tally = Counter()
    posts = [sentence.post for sentence in reader([path], tally)]
    found = [[(e.type, e.actual, *(s and s.text for s in e.spans)) for e in post.events] for post in posts]
    for post in posts:
        assert all(post.text[s.start : s.end] == s.text for e in post.events for s in e.spans if s)
    return found, +tally


STORY = (
    "Dr. Vale said 🙂 nothing. Thieves stole passwords, emails and code from Orbex Inc. Europe. "
    "“Gangs may hit Tarn.” Quill patched it."
)
STORY_EVENTS = (
    (
        *("Databreach", "Actual", "stole"),
        ("Attacker", "Person", "Thieves"),
        ("Compromised-Data", "PII", "emails"),
        ("Compromised-Data", "PII", "passwords"),
        ("Compromised-Data", "Data", "code"),
        ("Victim", "Organization", "Orbex Inc. Europe"),
    ),
    ("Databreach", "Other", "hit", ("Victim", "Organization", "Tarn"), ("Tool", "Malware", "Gangs")),
    ("PatchVulnerability", "Actual", "patched", ("Releaser", "Person", "Vale")),
)
STORY_FOUND = [
    [],
    [
        ("PERSON BREACH PII", True, "Thieves", "stole", "passwords"),
        ("PERSON BREACH DATA", True, "Thieves", "stole", "code"),
    ],
    [("BREACH ORG", False, None, "hit", "Tarn")],
    [("PATCH", True, None, "patched", None)],
]


@pytest.mark.parametrize("off", [0, 1, -2, 12])
def test_casie_maps_roles_and_repairs_offsets(tmp_path, off):
    found, tally = read(
        read_casie, lines(tmp_path / "a.jsonl", [article("1", STORY, *STORY_EVENTS, off=off)])
    )
    assert found == STORY_FOUND
    repairs = {"trigger offsets repaired": 3, "argument offsets repaired": 7} if off else {}
    assert tally == {"arguments left out: in another sentence than their trigger": 1} | repairs


def test_casie_sets_aside_only_the_sentence_with_a_lost_label(tmp_path):
    record = article("1", STORY, *STORY_EVENTS)
    record["cyberevent"]["hopper"][0]["events"][1]["argument"][0]["text"] = "Elsewhere"
    (tmp_path / "1.json").write_text(json.dumps(record, indent=2))
    found, tally = read(read_casie, tmp_path)
    assert found == STORY_FOUND[:2] + STORY_FOUND[3:]
    assert tally["argument offsets beyond repair"] == 1
    assert tally["sentences set aside: a label's words are not near its offset"] == 1


@given(st.text("Ab .?”\n", max_size=30), st.integers(0, 30), st.integers(1, 9))
def test_sentences_lose_no_character_and_cut_no_span(text, start, length):
    words = text[start : start + length].strip()
    span = range(text.find(words, start), text.find(words, start) + len(words))
    bounds = sentence_bounds(text, [span])
    assert "".join(text[b.start : b.stop] for b in bounds).replace("\n", "").replace(" ", "") == "".join(
        text.split()
    )
    assert not words or any(span[0] in b and span[-1] in b for b in bounds)


WORDS = ["Rebels", "-LRB-", "armed", "-RRB-", "shelled", "the", "port", "."]


def golden(target):
    arguments = [
        {"role": "Attacker", "entity-type": "PER:Group", "text": "Rebels", "start": 0, "end": 1},
        {"role": "Target", "text": "the port", "start": 5, "end": 7} | target,
        {"role": "Time-Within", "entity-type": "TIM:time", "text": "today", "start": 70, "end": 71},
    ]
    trigger = {"text": "shelled", "start": 4, "end": 5}
    return {
        "words": WORDS,
        "golden-entity-mentions": [{"entity-type": "FAC", "text": "port", "start": 6, "end": 7}],
        "golden-event-mentions": [
            {"event_type": "Conflict:Attack", "trigger": trigger, "arguments": arguments}
        ],
    }


ONEIE = {
    "doc_id": "d",
    "tokens": WORDS,
    "entity_mentions": [
        {"id": "a", "entity_type": "PER", "start": 0, "end": 1},
        {"id": "b", "entity_type": "FAC", "start": 5, "end": 7},
    ],
    "event_mentions": [
        {
            "event_type": "Conflict:Attack",
            "trigger": {"start": 4, "end": 5},
            "arguments": [{"entity_id": "a", "role": "Attacker"}, {"entity_id": "b", "role": "Target"}],
        }
    ],
}
DYGIE = {
    "doc_key": "d",
    "sentences": [["Quiet", "."], WORDS],
    "ner": [[], [[2, 2, "PER"], [7, 8, "FAC"]]],
    "events": [[], [[[6, "Conflict.Attack"], [2, 2, "Attacker"], [7, 8, "Target"]]]],
}


@pytest.mark.parametrize(
    ("text", "repairs"),
    [
        (json.dumps([golden({})], indent=2), 0),
        (json.dumps([golden({"start": 6, "end": 9})]), 1),
        (json.dumps(ONEIE), 0),
        (json.dumps(DYGIE), 0),
    ],
    ids=["golden", "offsets off", "oneie", "dygie"],
)
def test_ace_reads_each_preprocessor(tmp_path, text, repairs):
    path = tmp_path / "ace.json.gz"
    path.write_bytes(gzip.compress(text.encode()))
    found, tally = read(read_ace, path)
    assert found[-1] == [("PERSON ATTACK FACILITY", True, "Rebels", "shelled", "the port")]
    assert tally == ({"argument offsets repaired": 1} if repairs else {})
    assert read_ace([path], tally)[-1].post.text == "Rebels ( armed ) shelled the port ."


def test_ace_counts_what_it_cannot_type_or_find(tmp_path):
    records = [golden({"text": "armed", "start": 2, "end": 3}), golden({"text": "a bridge"})]
    found, tally = read(read_ace, lines(tmp_path / "ace.json", records))
    assert found == [[("PERSON ATTACK UNTYPED", True, "Rebels", "shelled", "armed")]]
    assert sum(tally.values()) == 3 and tally["argument offsets beyond repair"] == 1


GOOD = json.dumps(article("1", STORY, *STORY_EVENTS))


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_casie, f"{GOOD}\n\n{GOOD[:50]}\n{GOOD}", "line 3: not JSON"),
        (read_casie, f"{GOOD}\n{GOOD.replace('Other', 'Maybe')}", r"line 2: .*'Maybe'.*events\[1\].realis"),
        (
            read_casie,
            GOOD.replace("Databreach", "Breach"),
            "line 1: unknown event type 'Breach'; nearest: Data",
        ),
        (read_casie, GOOD.replace('"PII"', '"Pet"'), "line 1: unknown entity type 'Pet'"),
        (read_casie, f"[{GOOD}, 7]", r"line 1 \(record 2\): Expected `object`"),
        (read_casie, f"[{GOOD},\n{GOOD},", "line 2: the array is cut off"),
        (read_casie, json.dumps(ONEIE), "line 1: .*missing required field `sourcefile`"),
        (read_casie, f"{GOOD}\né", "line 2: not UTF-8"),
        (read_casie, " \n", "no records"),
        (read_ace, GOOD, "line 1: not preprocessed ACE"),
        (read_ace, json.dumps(ONEIE | {"entity_mentions": []}), "line 1: the argument 'a' is not among"),
        (read_ace, json.dumps(DYGIE | {"ner": []}), "line 1: .*one list for each sentence"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_bad_input_names_file_line_and_cause(tmp_path, reader, text, message):
    (tmp_path / "bad.json").write_text(text, "latin-1")
    with pytest.raises(ModelError, match=rf"bad\.json.*{message}"):
        reader([tmp_path / "bad.json"], Counter())


@pytest.fixture
def articles(tmp_path):
    attackers = {"A gang": "Person", "Orbex": "Organization"}
    verbs = {"breached": "Databreach", "extorted": "Ransom"}
    victims = {"Tarn": "Organization", "phones": "Device", "servers": "System"}
    records = []
    for number, (who, did, whom) in enumerate([*product(attackers, verbs, victims)] * 6):
        event = (
            verbs[did],
            "Actual",
            did,
            ("Attacker", attackers[who], who),
            ("Victim", victims[whom], whom),
        )
        content = f"{who} {did} {whom} on day {number}. Day {number} was wet. Subscribe now."
        records.append(article(number, content, event))
    return lines(tmp_path / "casie.jsonl", records)


def test_converted_files_are_fit_for_zero_shot_training(real_cli, articles, tmp_path):
    result = real_cli("convert", "casie", str(articles), "--out", "out")
    assert (result.code, result.out) == (0, "")
    assert "71 sentences left out: repeats" in result.err
    ontology = Ontology.load(tmp_path / "out/ontology.toml")
    parts = [read_labelled(tmp_path / f"out/{part}.jsonl", ontology) for part in ("train", "dev", "test")]
    documents = [{post.id.split("-")[0] for post in posts} for posts in parts]
    assert [len(names) for names in documents] == [43, 11, 18] and len(set.union(*documents)) == 72
    unseen = read_type_names(tmp_path / "out/unseen-types.txt", ontology)
    left = [post for post in without(parts[0], unseen) if post.events]
    taught = Counter(word for post in left for word in set(post.events[0].type.split()))
    assert len(unseen) >= 3 and len(left) >= 43 * 2 / 3
    assert all(taught[word] >= 5 for name in unseen for word in name.split())


def test_a_seed_fixes_the_files_and_other_files_are_not_replaced(articles, tmp_path):
    first = convert("casie", [articles], tmp_path / "out")
    assert convert("casie", [articles], tmp_path / "out").files() == first.files()
    with pytest.raises(ModelError, match="--overwrite"):
        convert("casie", [articles], tmp_path / "out", seed=1)
    assert (tmp_path / "out/train.jsonl").read_text() == first.files()["train.jsonl"]
    convert("casie", [articles], tmp_path / "out", seed=1, overwrite=True)
    assert (tmp_path / "out/train.jsonl").read_text() != first.files()["train.jsonl"]


def test_a_given_split_is_kept(real_cli, tmp_path):
    for part in ("train", "dev", "test"):
        lines(tmp_path / f"{part}.json", [golden({}) | {"words": [*WORDS, part]}])
    command = ("convert", "ace", "train.json", "--out", "out")
    assert "too few documents" in real_cli(*command).err
    assert real_cli(*command, "--dev", "dev.json").code == 2
    assert real_cli(*command, "--dev", "dev.json", "--test", "test.json").code == 0
    for part in ("train", "dev", "test"):
        assert [post.text.split()[-1] for post in read_labelled(tmp_path / f"out/{part}.jsonl", None)] == [
            part
        ]
