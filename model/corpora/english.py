"""A fixed rule for telling English tweets, in a corpus that does not mark their language."""

import re

from tidings.model.text import blank_links

_ENGLISH = """
about after all an and are at be been but by can for from has have her his how if in into is it its just more
my not now of on our out over please she that the their there they this those to up was we were what when who
why will with you your
"""
# Of the other languages in CrisisLexT26 that use Latin letters. "La" is left out, for Los Angeles.
_OTHER = {
    "Spanish": "al con de del el en es está hay las lo los mi muy más para pero por que qué se su un una y",
    "Portuguese": "ao com da das dos e em foi isso mais na nas não o os pela pelo uma é",
    "Italian": "alla che dal dei della di gli il nel non si sono è",
    "French": "au aux dans des du est et je le les pas pour qui sur une à",
    "Tagalog": "ako ang ay din ka kayo ko lang mga mo naman ng nga pa po sa sana tayo yung",
    "German and Dutch": "auf der een ein het ist mit und van von",
    "Malay": "dan dari ini itu yang",
}
_ENGLISH_WORDS = frozenset(_ENGLISH.split())
_OTHER_WORDS = frozenset(" ".join(_OTHER.values()).split())
_WORD = re.compile(r"(?<![\w@#'\u2019])[^\W\d_]+")
_LAST_LATIN_LETTER = "\u024f"


def is_english(text: str) -> bool:
    """Outside links, handles and hashtags: nine in ten words are in Latin letters, and there are more
    of English's common words than of the other languages'. So a headline with none is passed over.
    """
    words = _WORD.findall(blank_links(text).lower())
    latin = sum(max(word) <= _LAST_LATIN_LETTER for word in words)
    english, other = (sum(word in common for word in words) for common in (_ENGLISH_WORDS, _OTHER_WORDS))
    return 10 * latin >= 9 * len(words) and english > other
