"""Each event type as a plain sentence, for an entailment model to judge."""

from typing import NamedTuple

from tidings.model.ontology import Ontology


class _Wording(NamedTuple):
    sentence: str
    no_subject: str = "someone"
    no_object: str = "something"


# By ontology name. What is missing here is worded from the ontology's own meanings.
_PREDICATES = {
    "covid": {
        "TEST": _Wording("{subject} tested {object} for a disease"),
        "DIE": _Wording("{subject} died"),
        "RECOVER": _Wording("{subject} recovered from an illness"),
        "HOSPITALIZE": _Wording("{subject} was in hospital as a patient"),
        "QUARANTINE": _Wording("{subject} went into quarantine"),
        "VACCINATE": _Wording("{subject} was vaccinated"),
        "REPORT": _Wording("the number of {object} is reported for {subject}", "somewhere"),
        "CLOSE": _Wording("{subject} was closed", "something"),
        "REOPEN": _Wording("{subject} reopened or resumed", "something"),
        "CANCEL": _Wording("{subject} was cancelled", "something"),
        "DELAY": _Wording("{subject} was postponed or suspended", "something"),
        "DONATE": _Wording("{subject} donated {object}"),
        "FUND": _Wording("{subject} gave financial support for {object}"),
        "SHORTAGE": _Wording("{subject} is short of {object}"),
        "PROTEST": _Wording("{subject} protested against {object}"),
        "LAYOFF": _Wording("{object} lost a job at {subject}", "some employer", "someone"),
        "BANKRUPT": _Wording("{subject} went bankrupt or out of business"),
        "DEVELOP": _Wording("{subject} is developing or making {object}", no_object="a medical product"),
        "APPROVE": _Wording("{subject} approved {object}", no_object="a medical product"),
        "IMPOSE": _Wording("{subject} imposed or extended {object}"),
        "LIFT": _Wording("{subject} lifted or eased {object}", no_object="a restriction"),
    },
    "casie": {
        "BREACH": _Wording("{subject} compromised {object} in a data breach"),
        "PHISH": _Wording("{subject} targeted {object} with phishing", no_object="someone"),
        "RANSOM": _Wording("{subject} attacked {object} to demand a ransom"),
        "DISCOVER": _Wording("{subject} found or disclosed a security flaw, which concerns {object}"),
        "PATCH": _Wording("{subject} released a security fix for {object}"),
    },
}
_PARTICIPANTS = {
    "covid": {
        "PERSON": "a person",
        "MEDIC": "a health worker",
        "WORKER": "an employee",
        "STUDENT": "a student",
        "GOVERNMENT": "a government or official",
        "PLACE": "a country, region or city",
        "COMPANY": "a business",
        "SCHOOL": "a school or university",
        "HOSPITAL": "a hospital or care home",
        "ORG": "a charity or association",
        "MONEY": "money",
        "PPE": "protective equipment",
        "EQUIPMENT": "a device or machine",
        "FOOD": "food",
        "SUPPLIES": "a supply of goods",
        "TEST_KIT": "a diagnostic test",
        "VACCINE": "a vaccine",
        "DRUG": "a drug or treatment",
        "BLOOD": "blood or plasma",
        "GATHERING": "an event or gathering",
        "SPORT": "a sports event",
        "ELECTION": "an election",
        "EXAM": "an exam",
        "TRAVEL": "travel or transport",
        "VENUE": "a public place",
        "LOCKDOWN": "a lockdown",
        "TRAVEL_BAN": "a travel ban",
        "MASK_RULE": "a rule to wear masks",
        "EMERGENCY": "a state of emergency",
        "RACISM": "racism or police violence",
        "POSITIVE": "positive",
        "NEGATIVE": "negative",
        "CASES": "cases",
        "DEATHS": "deaths",
    },
}


def hypothesis(ontology: Ontology, name: str) -> str:
    subject, predicate, object_ = ontology.parse_type(name)
    wording = _PREDICATES.get(ontology.name, {}).get(predicate) or _from_meaning(ontology, predicate)
    sentence = wording.sentence.replace("{subject}", _phrase(ontology, subject) or wording.no_subject)
    sentence = sentence.replace("{object}", _phrase(ontology, object_) or wording.no_object)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _from_meaning(ontology: Ontology, predicate: str) -> _Wording:
    meaning = ontology.concepts[predicate].meaning
    sentence = meaning.replace("the subject", "{subject}").replace("the object", "{object}")
    if sentence == meaning:
        sentence = f"{{subject}} {_plain(predicate)}" + " {object}" * any(ontology.frames[predicate].object)
    return _Wording(sentence)


def _phrase(ontology: Ontology, concept: str | None) -> str | None:
    if concept is None:
        return None
    return (
        _PARTICIPANTS.get(ontology.name, {}).get(concept)
        or ontology.concepts[concept].meaning
        or _plain(concept)
    )


def _plain(concept: str) -> str:
    return concept.lower().replace("_", " ")
