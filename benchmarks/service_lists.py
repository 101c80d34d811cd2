"""Time the first and the last page of each list, at 10,000 answers and at 1,000,000."""

from functools import partial

from benchmarks.consensus_simulation import Crowd, Shape
from benchmarks.service_data import median_seconds, options, project_with, service

PAGE = 100


def lists(project) -> dict[str, tuple[str, dict]]:
    first = project.run("/consensus", {"method": "any"})["consensus"]
    second = project.run("/consensus", {"method": "majority"})["consensus"]
    plan = project.run("/plans", {"budget": 1_000})["plan"]
    gold = [{"clip": clip["name"], "tags": []} for clip in project.all("/clips", limit=10_000)[::10]]
    project.post("/gold", {"labels": gold})
    plain = (
        "",
        "/clips",
        "/annotations",
        "/gold",
        "/labels",
        "/annotators",
        "/review",
        "/health",
        "/consensus",
    )
    return {path or "/": (path, {}) for path in plain} | {
        "one annotator's answers": ("/annotations", {"annotator": "person 7"}),
        "differences": (f"/consensus/{first}/differences", {"other": second}),
        "assignments": (f"/plans/{plan}/assignments", {}),
    }


def late_cursor(project, path: str, query: dict) -> str | None:
    """Return a cursor that has at least a whole page after it."""
    cursors, limit = [None], 10_000 if project.get()["counts"]["annotations"] > 10**5 else PAGE
    address = project.prefix + path
    while (
        following := project.http.get(address, params={**query, "limit": limit, "cursor": cursors[-1]})
        .json()
        .get("next")
    ):
        cursors.append(following)
    return cursors[max(len(cursors) - 2, 0)]


def time_lists(api, shape: Shape) -> dict[str, list[float]]:
    project, times = project_with(api, Crowd(shape).votes()), {}
    for name, (path, query) in lists(project).items():
        pages = [
            {**query, "limit": PAGE, "cursor": cursor} for cursor in (None, late_cursor(project, path, query))
        ]
        times[name] = [
            median_seconds(partial(api.http.get, project.prefix + path, params=page), 21) for page in pages
        ]
    return times


if __name__ == "__main__":
    mode = options(__doc__).parse_args().mode
    results = []
    for shape in (Shape(clips=2_000, annotators=100), Shape(clips=200_000, annotators=10_000)):
        with service(mode, queues="votes") as running:
            results.append(time_lists(running.api, shape))
    for name, small in results[0].items():
        large = results[1][name]
        figures = [
            f"{1000 * a:5.1f} -> {1000 * b:5.1f} ms ({b / a:.1f}x)" for a, b in zip(small, large, strict=True)
        ]
        print(f"{name:24} first page {figures[0]}   late page {figures[1]}")
