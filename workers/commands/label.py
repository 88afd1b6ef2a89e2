"""`tidings label`."""

from pathlib import Path
from random import Random
from typing import Annotated

import typer
from typer import Argument, Option

from tidings.workers.commands import options
from tidings.workers.terminal import counted, emit, say


def label(
    context: typer.Context,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Posts, as `tidings read` prints them.")],
    teacher: Annotated[list[Path], Option(metavar="DIR", help="A checkpoint; several are averaged.")],
    exclude: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Skip these posts, such as dev and test; repeatable.")
    ] = None,
    swaps: Annotated[
        int, Option(metavar="N", min=0, help="Also label up to N copies with one participant swapped.")
    ] = 0,
    swap_from: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Labelled posts to make swapped copies of, too.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Fixes the swaps.")] = 1,
    quick: Annotated[
        bool, Option("--quick", help="Use int8, and skip later teachers where the first finds nothing.")
    ] = False,
    threads: options.Threads = None,
    device: options.Device = None,
    config: options.Config = None,
) -> None:
    """Print posts with a teacher's probabilities as labels, for `tidings train --taught`."""
    from tidings.model import Checkpoint
    from tidings.model.labels import read_labelled, read_unlabelled
    from tidings.model.training.corpus import without
    from tidings.model.training.swaps import Swapper
    from tidings.model.training.teach import Teacher, distinct

    settings = options.settings_from(context)
    checkpoints = [Checkpoint.open(folder) for folder in teacher]
    ontology = checkpoints[0].ontology
    given, excluded = (
        [p for path in paths for p in read_unlabelled(path)] for paths in (files, exclude or ())
    )
    originals = [post for path in swap_from or () for post in read_labelled(path, ontology)]
    posts = distinct(given, excluded)
    say(f"Labelling {counted(len(posts), 'post')}; {len(given) - len(posts):,} were copies or excluded.")

    labeller = Teacher(checkpoints, settings.device, settings.threads, quick=quick)
    for post in labeller.label(posts):
        emit([post.to_json().encode()])
        originals.append(post)
    swapper = Swapper(without(originals, checkpoints[0].held_out_types), ontology)
    for post in labeller.label(swapper.sample(swaps, Random(seed))):
        emit([post.to_json().encode()])
