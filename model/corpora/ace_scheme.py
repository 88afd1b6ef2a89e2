"""ACE 2005's 33 event types and 7 entity types. An event type is named here by its subtype alone."""

from tidings.model.corpora.mapping import Entity, Predicate, Scheme

UNTYPED = "UNTYPED"

# subtype: meaning, then the roles that give the subject and the object
_EVENTS = {
    "Be-Born": ("the subject is born", "Person", ""),
    "Marry": ("the subject marries", "Person", ""),
    "Divorce": ("the subject is divorced", "Person", ""),
    "Injure": ("the object is injured, by the subject if there is one", "Agent", "Victim"),
    "Die": ("the object dies, killed by the subject if there is one", "Agent", "Victim"),
    "Transport": ("the object travels, or is moved by the subject", "Agent", "Artifact"),
    "Transfer-Ownership": ("the subject buys or receives the object", "Buyer", "Artifact"),
    "Transfer-Money": ("the subject gives or lends money to the object", "Giver", "Recipient"),
    "Start-Org": ("the subject founds the object", "Agent", "Org"),
    "Merge-Org": ("the subject merges with another organisation", "Org", ""),
    "Declare-Bankruptcy": ("the subject declares bankruptcy", "Org", ""),
    "End-Org": ("the subject ceases to exist", "Org", ""),
    "Attack": ("the subject attacks the object", "Attacker", "Target"),
    "Demonstrate": ("the subject demonstrates in public", "Entity", ""),
    "Meet": ("the subject meets others face to face", "Entity", ""),
    "Phone-Write": ("the subject calls or writes to others", "Entity", ""),
    "Start-Position": ("the subject takes on the object in a job or office", "Entity", "Person"),
    "End-Position": ("the object leaves a job or office at the subject", "Entity", "Person"),
    "Nominate": ("the subject nominates the object", "Agent", "Person"),
    "Elect": ("the subject elects the object", "Entity", "Person"),
    "Arrest-Jail": ("the subject arrests or jails the object", "Agent", "Person"),
    "Release-Parole": ("the subject releases the object from custody", "Entity", "Person"),
    "Trial-Hearing": ("the subject tries the object in court", "Adjudicator Prosecutor", "Defendant"),
    "Charge-Indict": ("the subject charges the object with a crime", "Prosecutor Adjudicator", "Defendant"),
    "Sue": ("the subject sues the object", "Plaintiff", "Defendant"),
    "Convict": ("the subject convicts the object", "Adjudicator", "Defendant"),
    "Sentence": ("the subject sentences the object", "Adjudicator", "Defendant"),
    "Fine": ("the subject fines the object", "Adjudicator", "Entity"),
    "Execute": ("the subject puts the object to death", "Agent", "Person"),
    "Extradite": ("the subject extradites the object", "Agent", "Person"),
    "Acquit": ("the subject acquits the object", "Adjudicator", "Defendant"),
    "Appeal": ("the subject appeals to the object against a ruling", "Plaintiff Defendant", "Adjudicator"),
    "Pardon": ("the subject pardons the object", "Adjudicator", "Defendant"),
}

SCHEME = Scheme(
    "ace",
    {
        subtype: Predicate(
            subtype.upper().replace("-", "_"), meaning, tuple(subject.split()), tuple(object_.split())
        )
        for subtype, (meaning, subject, object_) in _EVENTS.items()
    },
    {
        "PER": Entity("PERSON", "actor", "a person or people"),
        "ORG": Entity("ORG", "actor", "an organisation"),
        "GPE": Entity("GPE", "actor", "a country, region or town"),
        "LOC": Entity("LOCATION", "thing", "a geographical area"),
        "FAC": Entity("FACILITY", "thing", "a building or other structure"),
        "VEH": Entity("VEHICLE", "thing", "a vehicle"),
        "WEA": Entity("WEAPON", "thing", "a weapon"),
        UNTYPED: Entity(UNTYPED, "thing", "a participant whose entity type is not given"),
    },
)
