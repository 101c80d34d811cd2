"""The command that needs no service."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from earwitness.choices import ZIPPED
from earwitness.cli import arguments as given
from earwitness.cli import outputs
from earwitness.cli.terminal import note, progress_bar, rows_wanted, say, show
from earwitness.cli.views import agreement as agreement_views
from earwitness.cli.views import annotators as annotator_views
from earwitness.cli.views import events as event_views
from earwitness.cli.views import imports, results
from earwitness.errors import InvalidInput
from earwitness.formats.options import ReadOptions


def aggregate(
    tables: Annotated[
        list[Path], Argument(metavar="FILE...", help="A table, a tool's export, or a folder of label files.")
    ],
    *,
    file_per_annotator: Annotated[
        bool, Option("--file-per-annotator", help="Each file is named after whose answers it holds.")
    ] = False,
    output: Annotated[
        Path | None,
        given.output_option("The file for the labels.", "FILE-labels.csv, here"),
    ] = None,
    probabilities: Annotated[Path | None, Option(help="A file for each tag's probability.")] = None,
    annotators: Annotated[Path | None, Option(help="A file for the annotator report.")] = None,
    rounds: Annotated[Path | None, Option(help="A file for each annotator's results by round.")] = None,
    events: Annotated[
        Path | None, Option(help="A file for the events of timed marks.", show_default="beside the labels")
    ] = None,
    raven: Annotated[Path | None, Option(help="A zip for them, with a Raven table per recording.")] = None,
    audacity: Annotated[Path | None, Option(help="The same, with Audacity's label tracks.")] = None,
    agreement: Annotated[Path | None, Option(help="A file for the agreement, overall and per tag.")] = None,
    confusions: Annotated[Path | None, Option(help="A file for which tags are taken for which.")] = None,
    pairs: Annotated[Path | None, Option(help="A file for the agreement of each two annotators.")] = None,
    report: Annotated[Path | None, Option(help="An HTML file with the figures and the methods.")] = None,
    compare: given.Compare = False,
    real_names: given.RealNames = False,
    pseudonym_key: Annotated[
        Path | None, Option(help="Who is who in the report.", show_default="pseudonym-key.csv, here")
    ] = None,
    gold: Annotated[Path | None, Option(help="A table of trusted answers.")] = None,
    gold_option: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A reading option for the gold, such as format=list."),
    ] = None,
    listened: given.Listened = None,
    choice: given.GuessedChoice = None,
    method: given.MethodName = "hierarchical",
    exclude: given.Exclude = None,
    use_gold: given.UseGold = True,
    seed: given.Seed = 0,
    options: ReadOptions,
    limit: given.Limit = None,
    as_json: given.Json = False,
) -> None:
    """Rate the annotators and write the labels, with no service."""
    # Before NumPy loads. A fit's matrices are small, and more threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from earwitness.cli import local_files, local_pseudonyms
    from earwitness.cli.local_report import ReportedAggregation
    from earwitness.client import Progress
    from earwitness.client.writing import is_replaced, table_format, writing
    from earwitness.formats.exports.events import event_zip

    if len(tables) > 1 and not file_per_annotator:
        raise InvalidInput(
            "Name one file, or pass --file-per-annotator if each is named after its annotator."
        )
    if gold_option and not gold:
        raise InvalidInput("--gold-option is about the file that --gold names. Pass that too.")
    if (compare or real_names or pseudonym_key) and not report:
        raise InvalidInput("--compare, --real-names and --pseudonym-key are about --report. Pass that too.")
    if real_names and pseudonym_key:
        raise InvalidInput("With --real-names there are no pseudonyms. Leave out --pseudonym-key.")
    stem = tables[0].stem if len(tables) == 1 else "all"
    named = {"labels": output, "probabilities": probabilities, "annotators": annotators, "rounds": rounds}
    named |= {"events": events, "raven": raven, "audacity": audacity}
    named |= {"agreement": agreement, "confusions": confusions, "pairs": pairs, "report": report}
    suffixes = {"report": "html"} | {str(what): "zip" for what in ZIPPED}
    paths = {
        what: outputs.choose(path, f"{stem}-{what}.{suffixes.get(what, 'csv')}", [*tables, gold, listened])
        for what, path in named.items()
        if path or what == "labels"
    }
    key = None
    if report and not real_names:
        key = pseudonym_key or local_pseudonyms.DEFAULT_KEY
        if key == outputs.STANDARD_OUTPUT:
            raise InvalidInput("The key of the pseudonyms is kept for the next run, so it must be a file.")
        local_pseudonyms.read_key(key)  # refuses another kind of file before the work
        outputs.choose(key, key.name, [*tables, gold, listened])
    written = [path.resolve() for path in (*paths.values(), key) if path]
    if len(set(written)) < len(written):
        raise InvalidInput("Two outputs have the same path. Give each its own.")
    for what in paths.keys() - suffixes:
        table_format(paths[what])  # refuses a wrong suffix before the work

    with progress_bar() as progress:
        progress(Progress("reading", 0, 0))
        data = local_files.load_each(tables, options) if file_per_annotator else local_files.load(tables[0])
        reading, choice = local_files.read_new(
            data, options, choice, local_files.load(listened) if listened else None, tables[0].name
        )
        del data
        trusted = local_files.read_gold(gold, options, gold_option or [], reading, choice) if gold else None
        progress(Progress("fitting (the first run also compiles)", 0, 0))
        found = ReportedAggregation(
            reading, trusted, choice == "single", exclude or [], method, use_gold, seed
        )
        if compare:
            progress(Progress("comparing", 0, 0))
        comparison = found.comparison() if compare else None
    if (events or raven or audacity) and not found.timed:
        raise InvalidInput("No answer in the file has times, so there are no events to write.")
    if (
        found.timed
        and not events
        and not (raven or audacity)
        and is_replaced(outputs.destination(paths["labels"]))
    ):
        beside = paths["labels"].with_stem(paths["labels"].stem.removesuffix("-labels") + "-events")
        paths["events"] = outputs.choose(None, str(beside), [*tables, gold, listened])
    for what, path in paths.items():
        if what in ZIPPED:
            with writing(outputs.destination(path)) as file:
                file.writelines(event_zip(what).write([found.table("events")]))
        elif what == "report":
            pseudonyms = local_pseudonyms.for_names(found.names, key) if key else None
            with writing(outputs.destination(path)) as file:
                file.write(found.report(pseudonyms, comparison))
        else:
            local_files.write_table(found.tables(what), path)

    on_gold = found.timed.gold if found.timed else None
    if outputs.STANDARD_OUTPUT not in paths.values() and as_json:
        files = {what: str(path) for what, path in paths.items()}
        summary = {"choice": choice, "method": method, "report": reading.report, "files": files}
        fit: dict[str, object] = {"convergence": found.convergence, "gold_check": found.gold_check}
        fit["agreement"] = found.agreement()
        fit |= {"events_on_gold": on_gold} if on_gold else {}
        show(
            {**summary, **fit, "tags": found.tags(), "annotators": found.annotators(per_tag=True)},
            as_json,
            print,
        )
    elif outputs.STANDARD_OUTPUT not in paths.values():
        imports.reading(reading.report, columns=False)
        say()
        results.tags(found.tags())
        agreement_views.overall(found.agreement()["overall"])
        event_views.on_gold(on_gold)
        say()
        annotator_views.annotators(found.annotators(), rows_wanted(limit, as_json))
        results.convergence(found.convergence)
    if (check := found.gold_check) and check["advice"]:
        note(f"{check['advice']} Pass --method {check['better_method']}.")
    for what, path in paths.items():
        outputs.announce(path, f"the {what}")
    if key:
        note(
            f"The key to its pseudonyms is {key}. Keep it private, and use it again for the same ones.", "dim"
        )
