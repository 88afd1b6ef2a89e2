"""Finds the names of places in a text, and what each could mean."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tidings.pipeline.places.gazetteer import (
    WORD,
    Caution,
    Meaning,
    gazetteer,
    joined_key,
    may_open_name,
    word_key,
)

_LONGEST_NAME = 6  # words
_NOT_PROSE = re.compile(
    r"https?://\S+|pic\.twitter\.com\S*|(?<![\w-])(?![\w-]*pic\.)[\w-]+\.(?:com|org|net|gov)\S*|@\w+"
)
_WITHIN_NAME = re.compile(r"[ '\u2019-]|\. ?")
_CUE = re.compile(r"\b(?:in|across|throughout|near|(?:state|city|province|governor|mayor) of) #?$", re.I)
_AREA_AFTER = re.compile(r" (?:state|province|city|district|gov|governor|govt|government|mayor)\b", re.I)
_PART_OF = re.compile(r"(?:north|south|east|west|central|downtown)(?:east|west)?(?:ern)?|greater", re.I)
# What follows makes it the name of a paper, a disease, a person or another place.
_OTHER_NAME_AFTER = re.compile(
    r" (?i:virus|flu|corona ?virus(?! \w)|plague|disease|syndrome|travel ban|flights?)\b"
    r"| (?:Times|Post|Daily|Today|Journal|Tribune|Herald|Examiner|Globe|Morning|County|Street|St|Road|Ave"
    r"|Avenue|Air(?:ways|lines)|Atlantic)\b"
)
_TITLE = re.compile(r"Mrs?|Ms|Dr|Sen(?:ator)?|Rep|Gov(?:ernor)?|Mayor|President|Lord|Sir|Judge|New")


@dataclass(slots=True)
class Mention:
    start: int
    end: int
    caution: Caution
    meanings: Sequence[Meaning]
    cued: bool  # the words around it say that it is a place
    in_lower_case: bool


def find_mentions(text: str, start: int, end: int) -> Iterator[Mention]:
    """The longest name wins, so "New Mexico" is no mention of Mexico."""
    prose = _NOT_PROSE.sub(lambda match: "\0" * len(match[0]), text)
    words = [word for word in WORD.finditer(prose) if start <= word.start() < end]
    keys = [word_key(word[0]) for word in words]
    names = gazetteer().names
    first = 0
    while first < len(words):
        found = None
        longest = _LONGEST_NAME if may_open_name(keys[first]) else 0
        for last in range(first, min(first + longest, len(words))):
            if last > first and not _WITHIN_NAME.fullmatch(prose, words[last - 1].end(), words[last].start()):
                break
            if (key := joined_key(keys[first : last + 1])) in names:
                found = key, last
        if found and (mention := _mention(prose, words, first, *found)):
            yield mention
        first = found[1] + 1 if found else first + 1


def _mention(prose: str, words: Sequence[re.Match[str]], first: int, key: str, last: int) -> Mention | None:
    name = gazetteer().get(key)
    start, end = words[first].start(), words[last].end()
    written = prose[start:end]
    if name is None or _OTHER_NAME_AFTER.match(prose, end) or prose[end : end + 1] == "$":
        return None
    if len(key) <= 2 and not written.isupper() and key != "uk":  # "us", "la", "in"
        return None
    before = words[first - 1][0] if first and words[first - 1].end() == start - 1 else ""
    before = before if prose[start - 1 : start] == " " else ""
    if _TITLE.fullmatch(before):
        return None
    is_part = bool(_PART_OF.fullmatch(before))
    cue_end = start - len(before) - 1 if is_part else start
    cued = bool(_CUE.search(prose, max(0, cue_end - 20), cue_end) or _AREA_AFTER.match(prose, end))
    is_tag = prose[start - 1 : start] == "#"
    return Mention(start, end, name.caution, name.meanings, cued, written.islower() and not is_tag)
