from pathlib import Path

from tests.detecting import with_ten_sirens


def test_detections_are_checked_and_exported_from_the_command_line(run, server):
    name = with_ten_sirens(server)
    assert "Judge the remaining 10 at" in run(f"check {name} --threshold 0.3")
    check = run(f"checks {name} --json")[0]["id"]
    for drawn in run(f"checks {name} {check} --detections --json"):
        assert "right" in run(f"judge {name} {check} {drawn['id']} right")
    assert "1.00 (1.00 to 1.00)" in run(f"checks {name} {check}")
    assert "0.300" in run(f"checks {name} {check} --apply")
    run(f"export {name} detections -o all.txt")
    assert Path("all.txt").read_text().endswith("night.wav\t46.000000\n")
    assert run(f"thresholds {name} music=0.7 --reset --json") == {
        "dog barking": 0.5,
        "siren": 0.5,
        "music": 0.7,
    }
    assert "such as" in run(f"thresholds {name} music", 2)

    Path("vectors.csv").write_text("clip,x,y\na,9,0\nb,8,1\nc,0,9\n")
    run(f"add-vectors {name} vectors.csv")
    assert "Compared 3" in run(f"similar {name} a --backbone embeddings -o like.csv")
    assert Path("like.csv").read_text().splitlines()[1].startswith("b,b,0")
