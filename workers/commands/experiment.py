"""`tidings experiment`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from tidings.workers.commands import options
from tidings.workers.commands.train import Changes, name_and_value
from tidings.workers.terminal import emit, say

if TYPE_CHECKING:
    from tidings.model.experiments.catalogue import Experiment
    from tidings.model.experiments.lab import Plan

app = typer.Typer(no_args_is_help=True, help="Compare CGMN with other systems, and with parts of it removed.")


@app.command("list")
def list_experiments() -> None:
    """List the experiments, and the groups that they belong to."""
    from tidings.model.experiments.catalogue import EXPERIMENTS

    rows = [("NAME", "GROUP", "WHAT"), *((e.name, e.group, e.about) for e in EXPERIMENTS.values())]
    emit(f"{name:22}{group:12}{about}".encode() for name, group, about in rows)


@app.command()
def run(
    context: typer.Context,
    names: Annotated[list[str], Argument(metavar="NAME...", help="Experiments, groups, or `all`.")],
    data: Annotated[
        Path,
        Option(
            metavar="DIR", help="{train,dev,test}.jsonl, unseen-types.txt and, if not COVID's, ontology.toml."
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="For the records. A stopped run resumes here.")],
    changes: Changes = None,
    threads: options.Threads = None,
    config: options.Config = None,
) -> None:
    """Run experiments on a CPU, and keep a record of each. Needs the `experiments` extra."""
    from tidings.config.training import DEFAULT_ONTOLOGY
    from tidings.model.errors import needs_extra
    from tidings.model.experiments.catalogue import select
    from tidings.workers.training_progress import show_training

    settings = options.settings_from(context)
    experiments, given = select(names), dict(map(name_and_value, changes or ()))
    with needs_extra("experiments", "an experiment"):
        import torch

        from tidings.model.experiments.lab import Lab
        from tidings.model.experiments.task import Dataset
    for experiment in experiments:
        _plan(experiment, given)  # so that a wrong setting is refused now, and not after an hour
    torch.set_flush_denormal(True)  # else a well-trained softmax slows every step
    if settings.threads:
        torch.set_num_threads(settings.threads)
    ontology = data / "ontology.toml"
    dataset = Dataset.read(data, ontology if ontology.exists() else DEFAULT_ONTOLOGY)
    with show_training() as reporter:
        lab = Lab(dataset, out, lambda experiment: _plan(experiment, given), reporter)
        for experiment in experiments:
            lab.run(experiment)
            say(f"{experiment.name} is done")
    say(f"See the tables with `tidings experiment report {out}`")


@app.command()
def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="The --out folders of runs.")],
    page: Annotated[
        Path | None, Option(metavar="FILE", help="Refill this Markdown page's tables instead of printing.")
    ] = None,
    plots: Annotated[Path | None, Option(metavar="DIR", help="Draw the plots here, as SVG.")] = None,
) -> None:
    """Make the tables and plots from the records of finished runs."""
    from tidings.model.errors import needs_extra

    with needs_extra("experiments", "a report"):
        from tidings.model.experiments.report import all_tables, fill_page, gather
    records = {folder.resolve().name: gather(folder) for folder in folders}
    if len(records) < len(folders):
        raise typer.BadParameter("the folders need different names, which title their tables")
    if page:
        fill_page(page, records)
    else:
        emit(all_tables(name, some).encode() for name, some in records.items())
    if plots:
        with needs_extra("experiments", "plotting"):
            from tidings.model.experiments.plots import draw
        plots.mkdir(parents=True, exist_ok=True)
        for name, some in records.items():
            for path in draw(some, plots / name):
                say(f"Drew {path}")


@app.command()
def crisislex(
    context: typer.Context,
    folder: Annotated[Path, Argument(metavar="DIR", help="CrisisLexT26.")],
    train: Annotated[Path, Option(metavar="FILE", help="Labelled posts to draw the keywords from.")],
    model: options.Model = None,
    threads: options.Threads = None,
    device: options.Device = None,
    config: options.Config = None,
) -> None:
    """Check the deaths and donations that a model, and keywords, find against crowd workers' labels."""
    from tidings.model import Detector
    from tidings.model.errors import needs_extra
    from tidings.model.labels import read_labelled

    with needs_extra("experiments", "an experiment"):
        from tidings.model.experiments.crisislex import read_posts, report
        from tidings.model.experiments.keywords import Keywords
    settings = options.settings_from(context)
    posts = read_posts(folder)
    detector = Detector(
        settings.model,
        threads=settings.threads,
        device=settings.device,
        first_stage=settings.first_stage,
        int8=settings.int8,
    )
    keywords = Keywords(read_labelled(train, detector.checkpoint.ontology))
    emit(line.encode() for line in report(posts, detector, keywords))


def _plan(experiment: "Experiment", given: Mapping[str, str]) -> "Plan":
    from dataclasses import fields

    from tidings.config.settings import SettingsError, refuse_unknown
    from tidings.config.training import EXPERIMENTS_RECIPE, fill, load_recipe
    from tidings.model.experiments.catalogue import PRESETS
    from tidings.model.experiments.lab import Plan
    from tidings.model.experiments.settings import Effort, Sampling
    from tidings.model.training.settings import Recipe

    known = {shape: [field.name for field in fields(shape)] for shape in (Sampling, Effort, Recipe)}
    refuse_unknown(given, [name for names in known.values() for name in names], "unknown setting")
    if "preset" in given or "learning_rate" in given:
        raise SettingsError("each experiment has its own preset, and picks its rate out of learning_rates")
    values: dict[str, Any] = {
        **given,
        **experiment.changes,
        "preset": PRESETS.get(experiment.system, "thesis"),
    }
    if "learning_rates" in values:
        values["learning_rates"] = values["learning_rates"].split(",")
    sampling, effort, recipe = ({n: values[n] for n in names if n in values} for names in known.values())
    shared = None if experiment.published else EXPERIMENTS_RECIPE
    return Plan(fill(Sampling, sampling), fill(Effort, effort), load_recipe(Recipe, shared, recipe))
