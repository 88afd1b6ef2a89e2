"""`tidings convert`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tidings.workers.terminal import counted, say


class Corpus(StrEnum):
    casie = "casie"
    ace = "ace"


def convert(
    corpus: Annotated[Corpus, Argument(metavar="casie|ace", help="CASIE, or preprocessed ACE 2005.")],
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Its JSON files, or folders of them.")],
    out: Annotated[Path, Option(metavar="DIR", help="For the labelled sentences and their ontology.")],
    dev: Annotated[
        Path | None, Option(metavar="FILE", help="With --test, keeps a given split: FILE... is for training.")
    ] = None,
    test: Annotated[Path | None, Option(metavar="FILE", help="See --dev.")] = None,
    seed: Annotated[int, Option(metavar="N", help="Fixes the split and the unseen types.")] = 0,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files in DIR that differ.")] = False,
) -> None:
    """Turn a public corpus into the files that `train` reads."""
    from tidings.model.corpora import convert as conversion
    from tidings.model.corpora.split import with_one_type

    if (dev is None) != (test is None):
        raise typer.BadParameter("give both or neither", param_hint="--dev and --test")
    given = (dev, test) if dev and test else None
    done = conversion.convert(corpus.value, files, out, dev_and_test=given, seed=seed, overwrite=overwrite)
    for note, count in done.notes.items():
        say(f"{count:,} {note}")
    for part, posts in done.parts.items():
        single = with_one_type(posts)
        unseen = sum(post.actual_types <= set(done.unseen_types) for post in single)
        say(
            f"{out / part}.jsonl: {counted(len(posts), 'sentence')}, "
            f"{counted(sum(len(post.events) for post in posts), 'event')}; "
            f"{len(single):,} with one actual type, {unseen:,} of those unseen"
        )
    types = {name for posts in done.parts.values() for post in posts for name in post.actual_types}
    say(f"{out / 'ontology.toml'}: {counted(len(done.ontology.concepts), 'concept')}")
    say(f"{out / 'unseen-types.txt'}: {len(done.unseen_types):,} of the {counted(len(types), 'actual type')}")
