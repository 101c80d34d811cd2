"""Download the public data sets from their sources, and convert them into benchmarks/data."""

import argparse
import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx2

from benchmarks import data_conversions as convert
from benchmarks.data_folder import DOWNLOADED


class DataSet(NamedTuple):
    repository: str
    commit: str
    convert: Callable[[Path], convert.Files]
    credit: str


SETS = {
    "esc10": DataSet(
        "karolpiczak/ESC-10",
        "553c8f1743b9dba6b282e1323c3ca8fa76923448",
        convert.esc10,
        "ESC-10, by Karol J. Piczak (2015). CC BY 3.0; CREDITS.txt credits each Freesound recording.",
    ),
    "sonyc": DataSet(
        "bongjun/dcase2019-task5",
        "9b2e251cd59c55c6e2ab001830edde1bccf3840f",
        convert.sonyc,
        "SONYC-UST, by Cartwright et al. (2019) and Zooniverse's volunteers. CC BY 4.0.",
    ),
    "single-choice": DataSet(
        "yuan-li/truth-inference-at-scale",
        "621789b2d57324d3559dc973b2613d2296d73f55",
        convert.single_choice,
        "Six sets from earlier studies, in Yuan Li's collection (2019), which has the MIT licence.",
    ),
    "music-features": DataSet(
        "shahanaibrahimosu/end-to-end-crowdsourcing",
        "7653680c475ba8faa5d4a7b104b42a2a5204cef9",
        convert.music_features,
        "Music genres, by Rodrigues, Pereira and Ribeiro. The source states no terms.",
    ),
    "relations": DataSet(
        "CrowdTruth/Cross-Task-Majority-Vote-Eval",
        "5cf30be45e6c470503137a9e367fae36e3c71134",
        convert.relations,
        "Medical relations, by Dumitrache, Inel, Timmermans, Ortiz, Sips and Aroyo (CrowdTruth). "
        "The source states no terms.",
    ),
}


def download(url: str, into: Path) -> Path:
    """Unpack a repository's archive, and return its one folder."""
    reply = httpx2.get(url, follow_redirects=True, timeout=60).raise_for_status()
    zipfile.ZipFile(io.BytesIO(reply.content)).extractall(into)
    (folder,) = into.iterdir()
    return folder


def build(data_set: DataSet, url: str, folder: Path) -> None:
    """The folder appears whole or not at all, since a set that is there is taken for complete."""
    with TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "draft")
        for name, content in data_set.convert(download(url, Path(scratch, "source"))).items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, bytes):
                (draft / name).write_bytes(content)
            else:
                content.write_csv(draft / name)
        draft.rename(folder)


def credits_and_terms() -> str:
    return "# Public data\n\nThe recordings, votes and gold are the work of those credited here.\n" + "".join(
        f"\n## {name}\n\n{each.credit}\nFrom https://github.com/{each.repository} at {each.commit}.\n\n"
        f"Changes: {each.convert.__doc__}\n"
        for name, each in SETS.items()
    )


def get(names: list[str], into: Path, server: str) -> list[str]:
    """Return the sets that could not be had."""
    into.mkdir(parents=True, exist_ok=True)
    (into / "README.md").write_text(credits_and_terms(), "utf-8")
    failed = []
    for name in names:
        each = SETS[name]
        url = f"{server}/{each.repository}/archive/{each.commit}.zip"
        try:
            if not (into / name).exists():
                build(each, url, into / name)
            print(f"{into / name}: {each.credit}", flush=True)
        except (httpx2.HTTPError, zipfile.BadZipFile) as error:
            print(f"{name} could not be read from {url}: {error}", flush=True)
            failed.append(name)
    return failed


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SETS, default=list(SETS), help="by default, every set")
    parser.add_argument("--server", default="https://github.com", help="or a mirror with the same paths")
    options = parser.parse_args(arguments)
    if failed := get(options.only, DOWNLOADED, options.server):
        raise SystemExit(f"Still absent: {', '.join(failed)}. Run the command again to retry.")


if __name__ == "__main__":
    main()
