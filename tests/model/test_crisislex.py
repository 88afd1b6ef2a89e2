"""The measure against crowd workers' categories, on invented posts."""

import csv
from pathlib import Path
from types import SimpleNamespace

import pytest

from tidings.model import Checkpoint, ModelError, Span
from tidings.model.corpora.english import is_english
from tidings.model.experiments.crisislex import Post, measure, read_posts
from tidings.model.experiments.keywords import Keywords
from tidings.model.labels import LabelledEvent, LabelledPost

HEADER = "Tweet ID, Tweet Text, Information Source, Information Type, Informativeness\n"
AFFECTED, DONATIONS, OFF_TOPIC = "Affected individuals", "Donations and volunteering", "Not labeled"
DISASTERS = {
    "flood": [
        ("Two nurses died in the flood", AFFECTED),
        ("My phone died in the rain", OFF_TOPIC),
        ("The flood's toll is now 12", AFFECTED),
        ("Un hombre died en el puente", AFFECTED),
    ],
    "fire": [
        ("Marlow Foods donated masks &amp; meals to the town", DONATIONS),
        ("My uncle died in the fire,\nand we miss him", AFFECTED),
        ("Ten are hurt in the fire", AFFECTED),
    ],
}
POSTS = [Post(name, *row) for name, rows in DISASTERS.items() for row in rows if is_english(row[0])]
TRAINING = [
    LabelledPost(f"{word}{n}", word, (LabelledEvent(None, Span(concept, word, 0, len(word)), None, True),))
    for word, concept in (("died", "DIE"), ("donated", "DONATE"))
    for n in range(2)
]


def detector_that_finds(types_by_word, checkpoint=None):
    def detect(texts):
        return [
            [SimpleNamespace(type=t) for word, t in types_by_word.items() if word in text] for text in texts
        ]

    return SimpleNamespace(checkpoint=checkpoint or Checkpoint.open(), detect=detect)


@pytest.fixture
def corpus(workdir):
    for name, rows in DISASTERS.items():
        (folder := workdir / "corpus" / name).mkdir(parents=True)
        with (folder / f"{name}-tweets_labeled.csv").open("w", newline="") as file:
            file.write(HEADER)
            csv.writer(file).writerows(
                [n, text, "Media", category, ""] for n, (text, category) in enumerate(rows)
            )
    return workdir / "corpus"


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("RT @el_sol: 3 hurt in LA as the café burns #una_pena https://example.org/de/la/y", True),
        ("Forte scossa in centro, non ci sono feriti", False),
        ("Ingat po kayo sa baha, stay at home", False),
        ("Вода поднялась в центре города, via The Daily", False),
        ("@the_mayor #in https://example.org/of", False),
        ("", False),
    ],
)
def test_the_rule_for_english(text, english):
    assert is_english(text) == english


def test_each_share_counts_its_own_posts():
    detector = detector_that_finds(
        {"nurses": "MEDIC DIE", "toll": "PLACE REPORT DEATHS", "hurt": "HOSPITALIZE"}
    )
    death, donation = measure(POSTS, detector, Keywords(TRAINING))
    assert {system: share[:2] for system, share in death.precision.items()} == {
        "model": (2, 2),
        "keywords": (2, 3),
    }
    assert (death.recall["model"][:2], death.base_rate[:2]) == ((2, 4), (4, 6))
    # A resample is the flood twice, the fire twice, or both.
    assert str(death.precision["keywords"]) == "66.7 (50.0 to 100.0): 2 of 3"
    assert str(donation.precision["model"]) == "undefined: 0 of 0"
    assert donation.precision["keywords"][:2] == (1, 1)


def test_what_cannot_be_measured_is_refused():
    with pytest.raises(ModelError, match="two disasters or more"):
        measure(POSTS[:2], detector_that_finds({}), Keywords(TRAINING))
    harbour = SimpleNamespace(name="harbour", ontology=SimpleNamespace(concepts=["SELL"]))
    with pytest.raises(ModelError, match="harbour cannot find a death"):
        measure(POSTS, detector_that_finds({}, harbour), Keywords(TRAINING))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1: no column is named 'Tweet Text'"),
        (HEADER.encode() + b"1,text\n", "line 2: 2 fields, but 5 columns"),
        (HEADER.encode() + b'1,"cut off', "line 2: unexpected end of data"),
        (HEADER.encode() + b"\xff", "line 2: not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_line(tmp_path, content, message):
    with pytest.raises(ModelError, match="holds no posts"):
        read_posts(tmp_path)
    (tmp_path / "a-tweets_labeled.csv").write_bytes(content)
    with pytest.raises(ModelError, match=f"a-tweets_labeled.csv, {message}"):
        read_posts(tmp_path)


def test_the_command_scores_the_shipped_model_and_credits_the_corpus(corpus, real_cli):
    assert read_posts(corpus)[0].text == "Marlow Foods donated masks & meals to the town"
    Path("train.jsonl").write_text("".join(post.to_json() + "\n" for post in TRAINING))
    result = real_cli("experiment", "crisislex", str(corpus), "--train", "train.jsonl", "--threads", "1")
    assert result.code == 0, result.err
    for part in (Checkpoint.open().name, "Olteanu", "6 English posts of 7", "as stems: donat."):
        assert part in result.out
    assert result.out.count("| model | 100.0 (100.0 to 100.0): 1 of 1 |") == 1
    assert "| keywords | 66.7 (50.0 to 100.0): 2 of 3 |" in result.out
