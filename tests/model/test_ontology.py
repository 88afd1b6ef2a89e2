import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tidings.model
from tidings.config.training import DEFAULT_ONTOLOGY
from tidings.model import ModelError, Ontology

COVID = Ontology.load(DEFAULT_ONTOLOGY)


def test_it_survives_the_form_that_a_checkpoint_stores():
    stored = Ontology.from_dict(COVID.to_dict())
    assert stored == COVID
    assert list(stored.types) == list(COVID.types)


@given(st.lists(st.sampled_from(sorted(COVID.concepts)), max_size=4))
def test_a_name_parses_exactly_when_it_is_a_valid_composition(words):
    name = " ".join(words)
    if name in COVID.types:
        assert COVID.parse_type(f" {name.lower()} ") == COVID.types[name]
    else:
        with pytest.raises(ModelError):
            COVID.parse_type(name)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("COMPNY DONATE PPE", "unknown concept 'COMPNY'; nearest: COMPANY"),
        ("PPE DONATE", "PPE cannot be the subject of DONATE"),
        ("PERSON DIE PPE", "DIE takes no object"),
        ("PERSON TEST", "TEST needs its object, one of: POSITIVE, NEGATIVE"),
        ("SCHOOL", "exactly one predicate"),
        ("SCHOOL COMPANY CLOSE", "must have the form"),
    ],
)
def test_a_refused_type_is_told_why(name, reason):
    with pytest.raises(ModelError, match=reason):
        COVID.parse_type(name)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("format = 2", "format is 2"),
        ("format = 1", "no .predicates"),
        ("format = 1\n[predicates.go]", "capital letters"),
        ('format = 1\n[actors]\nGO = ""\n[predicates.GO]', "defined twice"),
        ('format = 1\n[actors]\nCAT = ""\n[predicates.GO]\nsubject = ["CATS"]', "nearest: CAT"),
        ("format = 1\n[predicates.GO]\nsubjects = []", "unknown key 'subjects'"),
        ('format = 1\n[predicates.GO]\nrequired = ["object"]', "roles that the frame fills"),
        ("format = = 1", "line 1"),
    ],
)
def test_a_broken_file_is_named_with_the_cause(tmp_path, text, reason):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ModelError, match=f"mine.toml: .*{reason}"):
        Ontology.load(tmp_path / "mine.toml")


def test_no_code_of_the_model_names_a_concept():
    concepts = tomllib.loads(DEFAULT_ONTOLOGY.read_text())
    quoted = re.compile(
        "[\"'](" + "|".join([*concepts["actors"], *concepts["things"], *concepts["predicates"]]) + ")"
    )
    about_particular_data = ("corpora", "experiments")
    sources = Path(tidings.model.__file__).parent.rglob("*.py")
    sources = [source for source in sources if source.parent.name not in about_particular_data]
    assert sources
    assert [source.name for source in sources if quoted.search(source.read_text())] == []
