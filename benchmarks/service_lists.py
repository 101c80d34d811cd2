"""Time the first and a late page of each list, at 10,000 answers and at 1,000,000, worst ratio first.

Each size has a service of its own. The two are called in turn, and the quickest of each page's calls counts.
"""

import time

from benchmarks.consensus_simulation import Crowd, Shape
from benchmarks.service_data import options, project_with, service

PAGE, REPEATS = 100, 41
SHAPES = Shape(clips=2_000, annotators=100), Shape(clips=200_000, annotators=10_000)
PLAIN = ("clips", "annotations", "gold", "rulings", "labels", "annotators", "review", "consensus", "plans")


def lists(project, shape: Shape) -> dict[str, tuple[str, dict]]:
    first = project.run("/consensus", {"method": "any"})["consensus"]
    second = project.run("/consensus", {"method": "majority"})["consensus"]
    plan = project.run("/plans", {"budget": 1_000})["plan"]
    gold = [{"clip": f"clip-{number}.wav", "tags": []} for number in range(0, shape.clips, 10)]
    project.post("/gold", {"labels": gold})
    for number in range(1, shape.clips, shape.clips // 20):
        project.post("/rulings", {"clip": f"clip-{number}.wav", "tags": []})
    own = {path: (path, {}) for path in (*PLAIN, "health", "tags")} | {
        "a clip's answers": ("annotations", {"clip": "clip-7.wav"}),
        "an annotator's answers": ("annotations", {"annotator": "person 7"}),
        "differences": (f"consensus/{first}/differences", {"other": second}),
        "assignments": (f"plans/{plan}/assignments", {}),
    }
    shared = {path: (f"/v1/{path}", {}) for path in ("projects", "jobs")}
    return shared | {name: (f"{project.prefix}/{path}", query) for name, (path, query) in own.items()}


def late_cursor(http, address: str, query: dict) -> str:
    """Return the last cursor that has a whole page after it."""
    late = ""
    for limit in (10_000, 1_000, PAGE):
        cursor = late
        while (
            following := http.get(address, params={**query, "limit": limit, "cursor": cursor})
            .json()
            .get("next")
        ):
            late, cursor = cursor, following
    return late


def pages(api, shape: Shape) -> dict[str, tuple]:
    found = {}
    for name, (address, query) in lists(project_with(api, Crowd(shape).votes()), shape).items():
        for which, cursor in {"first": "", "late": late_cursor(api.http, address, query)}.items():
            found[f"{name}, {which} page"] = api.http, address, {**query, "limit": PAGE, "cursor": cursor}
    return found


def milliseconds(http, address: str, query: dict) -> float:
    began = time.perf_counter()
    http.get(address, params=query).raise_for_status()
    return 1000 * (time.perf_counter() - began)


def main() -> None:
    mode, rows = options(__doc__).parse_args().mode, []
    with service(mode, queues="votes") as one, service(mode, queues="votes") as other:
        small, large = map(pages, (one.api, other.api), SHAPES)
        for name in small:
            times = [(milliseconds(*small[name]), milliseconds(*large[name])) for _ in range(REPEATS)]
            before, after = map(min, zip(*times, strict=True))
            rows.append((after / before, f"{before:8.1f} {after:8.1f} {after / before:6.2f}  {name}"))
    print("Small ms Large ms  Ratio  List")
    print("\n".join(line for _, line in sorted(rows, reverse=True)))


if __name__ == "__main__":
    main()
