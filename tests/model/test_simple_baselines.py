import numpy as np
import pytest

from tidings.config.training import DEFAULT_ONTOLOGY
from tidings.model import ModelError, Ontology, Span
from tidings.model.experiments import nli
from tidings.model.experiments.hypotheses import hypothesis
from tidings.model.experiments.keywords import Keywords
from tidings.model.labels import LabelledEvent, LabelledPost

COVID = Ontology.load(DEFAULT_ONTOLOGY)


def post(text, name=None, *words, actual=True):
    if name is None:
        return LabelledPost(text, text, ())
    own = iter(words)
    spans = [
        Span(concept, found := next(own), text.index(found), text.index(found) + len(found))
        if concept
        else None
        for concept in COVID.parse_type(name)
    ]
    return LabelledPost(text, text, (LabelledEvent(*spans, actual),))


TRAINING = 2 * [
    post("The bakery donated masks", "COMPANY DONATE PPE", "The bakery", "donated", "masks"),
    post("The school gave meals", "SCHOOL DONATE FOOD", "The school", "gave", "meals"),
    post("The nurse died", "MEDIC DIE", "The nurse", "died"),
    post("Two were killed", "DIE", "killed"),
    post("The deaths rose by 12", "REPORT DEATHS", "rose", "deaths"),
    *(post(f"The talk gave me {feeling}") for feeling in ("hope", "chills", "ideas", "pause", "joy")),
]
TYPES = ["COMPANY DONATE PPE", "SCHOOL DONATE FOOD", "MEDIC DIE", "DIE", "COMPANY DONATE FOOD", "DONATE FOOD"]


def test_keywords_compose_unseen_types_from_stems():
    texts = ["#LocalBakeries are donating a meal", "Meals donated!", "Nurses have died", "He died", ""]
    scores = Keywords(TRAINING).scores(texts, TYPES)
    assert [TYPES[best] for best in scores.argmax(1)[:4]] == [*TYPES[4:], "MEDIC DIE", "DIE"]
    assert np.isfinite(scores).all()
    with pytest.raises(ModelError, match="predicate of 'SCHOOL CLOSE'"):
        Keywords(TRAINING).scores(texts, ["SCHOOL CLOSE"])


def test_a_word_list_leaves_out_words_that_mostly_mean_something_else():
    keywords = Keywords(TRAINING)
    assert keywords.word_list(["DONATE"]) == [("donat",)]
    texts = ["Death toll up", "It kills", "She gave up", "https://example.org/died"]
    assert keywords.mentions(texts, ["DIE", "DEATHS"]).tolist() == [True, True, False, False]


def test_every_type_has_a_sentence_of_its_own():
    assert len({hypothesis(COVID, name) for name in COVID.types}) == len(COVID.types)
    assert hypothesis(COVID, "DONATE PPE") == "Someone donated protective equipment."
    frames = {"SELL": {"meaning": "the subject sells the object", "subject": ["CREW"], "object": ["FISH"]}}
    frames["GO_ASHORE"] = {"subject": ["CREW"]}
    own = Ontology.from_dict(
        {"format": 1, "actors": {"CREW": "a crew"}, "things": {"FISH": ""}, "predicates": frames}
    )
    assert hypothesis(own, "CREW SELL FISH") == "A crew sells fish."
    assert hypothesis(own, "CREW GO_ASHORE") == "A crew go ashore."


@pytest.mark.parametrize(("nurse", "best"), [(0.6, "MEDIC DIE"), (0.3, "DIE")])
def test_entailment_judges_a_shortlist_and_prefers_the_fuller_type(monkeypatch, nurse, best):
    monkeypatch.setattr(nli, "SHORTLIST", 2)
    asked = []

    def judge(premise, hypotheses):
        asked.append((premise, len(hypotheses)))
        return np.log(
            [{"Someone died.": 0.9, "A health worker died.": nurse}.get(h, 0.01) for h in hypotheses]
        )

    (scores,) = nli.Entailment(TRAINING, COVID, judge).scores(["A nurse died https://example.org"], TYPES)
    assert asked == [("A nurse died", 4)]
    assert TYPES[scores.argmax()] == best
    assert scores[:2].max() < scores[2:].min()
