import numpy as np
import polars as pl
import pytest
import soundfile

from benchmarks import data_folder, make_field_recordings, make_soundscapes


@pytest.mark.parametrize(
    ("generator", "votes", "seconds"),
    [(make_soundscapes, "votes.csv", 10), (make_field_recordings, "events.csv", 60)],
)
def test_a_seed_gives_one_campaign(generator, votes, seconds, tmp_path, monkeypatch):
    monkeypatch.setattr(data_folder, "DOWNLOADED", tmp_path)
    (tmp_path / "esc10/audio").mkdir(parents=True)
    gold = [(f"{fold}-{tag}.wav", tag) for fold in "15" for tag in make_soundscapes.TAGS]
    make_soundscapes.write_csv(tmp_path / "esc10/gold.csv", ["clip", "tag"], gold)
    for clip, _ in gold:
        soundfile.write(tmp_path / "esc10/audio" / clip, np.sin(np.arange(16_000)), 16_000)

    def written(name, seed):
        monkeypatch.setattr("sys.argv", ["", str(tmp_path / name), "--train=2", "--test=1", f"--seed={seed}"])
        generator.main()
        return {path.name: path.read_bytes() for path in (tmp_path / name).rglob("*.*")}

    assert written("first", 0) == written("again", 0) != written("other", 1)
    lengths = {path.name: soundfile.info(path).duration for path in (tmp_path / "first/audio").iterdir()}
    assert list(lengths.values()) == [seconds] * 3
    assert set() < set(pl.read_csv(tmp_path / "first" / votes)["clip"]) <= set(lengths)
