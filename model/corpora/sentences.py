"""Sentence boundaries in English news, by a fixed rule, so that a corpus always converts alike."""

import re
from collections.abc import Sequence

_QUOTES = "\"'\u2018\u2019\u201c\u201d"
_END = re.compile(rf"(?<!\S)(\S*[.!?][{_QUOTES})\]]*)\s+(?=[{_QUOTES}(\[]*[A-Z0-9])|\n")
_ABBREVIATION = re.compile(
    r"\W*(([A-Za-z]\.)+|(Mrs?|Ms|Dr|Prof|St|Sen|Rep|Gov|Gen|Lt|Col|Sgt|Capt|Inc|Corp|Co|Ltd|No|vs"
    r"|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\.)"
)


def sentence_bounds(text: str, whole: Sequence[range] = ()) -> list[range]:
    """Each sentence's code points, without the spaces around it. No range in `whole` is cut."""
    cuts = [
        end.end()
        for end in _END.finditer(text)
        if not _ABBREVIATION.fullmatch(end[1] or "")
        and not any(span.start < end.end() < span.stop for span in whole)
    ]
    bounds = []
    for start, stop in zip([0, *cuts], [*cuts, len(text)], strict=True):
        piece = text[start:stop]
        if piece.strip():
            bounds.append(range(stop - len(piece.lstrip()), start + len(piece.rstrip())))
    return bounds
