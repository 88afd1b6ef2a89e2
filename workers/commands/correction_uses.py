"""`tidings corrections`: thresholds and training data from them."""

from typing import Annotated

import typer
from typer import Option

from tidings.workers.commands import flags, options
from tidings.workers.commands.corrections import Wanted, matching, open_corrections
from tidings.workers.terminal import counted, emit, printable, say

app = typer.Typer()


@app.command()
@flags.added(flags.REGISTRY, {"threshold": options.Threshold})
def thresholds(
    context: typer.Context,
    pattern: Wanted = "*",
    apply: Annotated[bool, Option("--apply", help="Set them in the registry, as one version.")] = False,
    min_marks: Annotated[
        int | None, Option(metavar="N", min=1, help="The fewest marks to judge a type by. Default: 10.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Suggest for each type the threshold with the best F1 on its marked events."""
    from tidings.pipeline.corrections.thresholds import LEAST_MARKS, apply_thresholds, suggest_thresholds
    from tidings.pipeline.patterns import Pattern
    from tidings.pipeline.records import to_json

    wanted = Pattern(pattern)
    with open_corrections(context) as (opened, corrections):
        found = [one for one in corrections.all() if wanted.matches(one.event.type)]
        checkpoint, revision, general = opened.checkpoint, opened.registry.peek(), opened.settings.threshold
        general = checkpoint.threshold if general is None else general
        advice = suggest_thresholds(found, revision, checkpoint.name, general, min_marks or LEAST_MARKS)
        width = max((len(one.type) for one in advice), default=0)
        for one in advice:
            change = f"{one.threshold:g}" + ("" if one.suggested is None else f" -> {one.suggested:g}")
            line = f"{one.type:{width}}  {one.right:3} right  {one.wrong:3} wrong  {change:14}  {one.reason}"
            emit([to_json(one) if as_json else printable(line).encode()])
        if others := sum(one.event.model != checkpoint.name for one in found):
            say(f"Left out {counted(others, 'correction')} of events that {checkpoint.name} did not find.")
        suggested = [one.type for one in advice if one.suggested is not None]
        say(f"{counted(len(suggested), 'suggestion')} from {counted(len(found) - others, 'correction')}.")
        if suggested and apply:
            opened.report(*apply_thresholds(opened.registry, advice))
            for name in sorted(set(suggested) - revision.types.keys()):
                say(f"{name} is not registered, so it has no threshold to set.")
        elif suggested:
            say("Each fits these very marks, so expect less on new posts. --apply sets them.")


@app.command()
@flags.added(flags.REGISTRY, {"threads": options.Threads, "device": options.Device})
def export(
    context: typer.Context,
    pattern: Wanted = "*",
    keep_taught: Annotated[
        bool, Option("--keep-taught", help="Keep events with taught concepts, for an ontology that has them.")
    ] = False,
) -> None:
    """Print the corrected posts as labelled posts, for `tidings train`.

    The model labels whatever else each post holds, with its scores as weights.
    """
    from tidings.pipeline.corrections.export import training_posts

    with open_corrections(context) as (opened, corrections):
        exported = training_posts(matching(corrections, pattern), opened.detector, keep_taught=keep_taught)
    emit(post.to_json().encode() for post in exported.posts)
    say(f"Exported {counted(len(exported.posts), 'post')} from {corrections.location}.")
    if exported.without_text:
        say(f"Left out {counted(exported.without_text, 'correction')} of events stored without their text.")
    if exported.untrained:
        say(
            f"Left out {counted(exported.untrained, 'correction')} with a concept that the model was not "
            "trained on. Reword them as examples for `concepts add`, or see --keep-taught."
        )
