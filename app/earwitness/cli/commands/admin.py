"""Commands for whoever runs the service. They work on its database, so they need no key."""

from pathlib import Path
from typing import Annotated

import typer

from earwitness.cli.arguments import Json
from earwitness.cli.commands.serving import DataDir
from earwitness.cli.terminal import count, show, table

keys_app = typer.Typer(help="Create, list and revoke access keys.", no_args_is_help=True)


@keys_app.command("create")
def create_key(
    name: Annotated[str, typer.Argument(help="Who or what the key is for.")] = "key",
    read_only: Annotated[bool, typer.Option("--read-only", help="It can change nothing.")] = False,
    project: Annotated[str | None, typer.Option(help="Limit it to one project.")] = None,
    first: Annotated[
        Path | None,
        typer.Option(help="Only if there is no key yet; write it to this file, not to the screen."),
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Make a key and print it, once. From the first key on, every request needs one."""
    from earwitness.cli.installation import opened
    from earwitness.services.projects import keys

    # A key in a new installation would leave the one that was meant unprotected.
    with opened(data_dir, must_exist=not first) as backend:
        if first and keys.are_on(backend):
            return
        with backend.write() as session:
            secret = keys.create(session, name, read_only, project)
            if first:  # before the commit, so that no key exists that nobody can read
                first.touch(mode=0o600)
                first.write_text(f"{secret}\n")
    print(f"The first key is in {first}." if first else secret)


@keys_app.command("list")
def list_keys(as_json: Json = False, data_dir: DataDir = None) -> None:
    """List the keys' names and rights."""
    from earwitness.cli.installation import opened
    from earwitness.services.projects import keys

    with opened(data_dir, must_exist=True) as backend, backend.read() as session:
        found = keys.listing(session)
    rows = (
        (
            *(key["id"], key["name"]),
            "revoked" if key["revoked_at"] else "read" if key["read_only"] else "read, write",
            *(key["project"] or "(all)", key["created_at"][:10]),
        )
        for key in found
    )
    show(found, as_json, lambda _: table(("Id", "Name", "Rights", "Project", "Created"), rows))


@keys_app.command("revoke")
def revoke_key(key_id: Annotated[int, typer.Argument(min=1, max=2**53)], data_dir: DataDir = None) -> None:
    """Revoke a key by its id, with effect from the next request."""
    from earwitness.cli.installation import opened
    from earwitness.services.projects import keys

    with opened(data_dir, must_exist=True) as backend, backend.write() as session:
        keys.revoke(session, key_id)
    print(f"Key {key_id} is revoked.")


def backup(folder: Annotated[Path, typer.Argument(help="A new folder.")], data_dir: DataDir = None) -> None:
    """Copy the whole installation to a folder. The service may keep running."""
    from earwitness.cli.installation import opened
    from earwitness.services.transfer import backups

    with opened(data_dir, must_exist=True) as backend:
        print(f"Backed up {count(backups.back_up(backend, folder), 'project')} to {folder}.")


def restore(folder: Annotated[Path, typer.Argument(help="A backup.")], data_dir: DataDir = None) -> None:
    """Fill an installation that has no projects from a backup."""
    from earwitness.cli.installation import opened
    from earwitness.services.transfer import backups

    backups.require_backup(folder)  # before an installation is made for it
    with opened(data_dir) as backend:
        print(f"Restored {count(backups.restore(folder, backend), 'project')}.")
