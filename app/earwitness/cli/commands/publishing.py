"""The command that writes a data set to publish."""

from pathlib import Path
from typing import Annotated

from typer import Option

from earwitness.cli import outputs
from earwitness.cli.arguments import Json, ProjectName, Run, Url
from earwitness.cli.session import command, current_run, opened
from earwitness.cli.terminal import note, show


def bundle(
    name: ProjectName,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A new folder, or a .zip.", show_default="PROJECT-bundle")
    ] = None,
    run: Run = None,
    model: Annotated[int | None, Option(min=1, help="Whose splits.", show_default="the active model")] = None,
    audio: Annotated[bool, Option("--audio", help="Put the audio in the splits, for Hugging Face.")] = False,
    audio_files: Annotated[bool, Option("--audio-files", help="Add an audio file per clip.")] = False,
    real_names: Annotated[bool, Option("--real-names", help="Name annotators and rounds.")] = False,
    keep_clip_names: Annotated[
        bool, Option("--keep-clip-names", help="Even if a clip's, group's or tag's holds an annotator's.")
    ] = False,
    allow_stale: Annotated[bool, Option("--allow-stale", help="Accept labels older than the votes.")] = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Write a data set to publish: labels, events, votes, splits, a datasheet and checksums."""
    from earwitness.client.bundles import check_folder, is_folder

    path = output or outputs.choose(None, f"{name}-bundle")
    if is_folder(outputs.destination(path)):
        check_folder(path)
    else:
        path = outputs.choose(path, f"{name}-bundle.zip")
    with opened(name, url) as project:
        remarks = project.bundle(
            outputs.destination(path),
            consensus=current_run(project, run),
            model=model,
            audio=audio,
            audio_files=audio_files,
            real_names=real_names,
            keep_clip_names=keep_clip_names,
            allow_stale=allow_stale,
        )
    if path != outputs.STANDARD_OUTPUT:
        show({"file": str(path), "remarks": remarks}, as_json, lambda _: outputs.announce(path, "the bundle"))
    for remark in remarks:
        note(remark)
    note("Before you publish it, fill in the blanks in its README.md.", "dim")
    if not real_names:
        note(f"The key to its pseudonyms is yours to keep: {command('export', name, 'pseudonyms')}", "dim")
    if not (real_names or keep_clip_names):
        note(f"Any clip or tag that it renamed is in: {command('export', name, 'hidden-names')}", "dim")
