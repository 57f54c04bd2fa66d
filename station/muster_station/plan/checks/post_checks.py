"""Faults in a plan's posts."""

from collections.abc import Iterator

from muster_station.plan.checks.faults import Fault, suggest
from muster_station.plan.model import Plan


def faults(plan: Plan) -> Iterator[Fault]:
    if not plan.posts:
        return
    for key, known in (("systems", plan.systems), ("sensors", plan.environment.sensors)):
        placed: dict[str, str] = {}
        for post, there in plan.posts.items():
            for name in getattr(there, key):
                if name not in known:
                    message = f"The plan's {key} have no '{name}'. {suggest(name, list(known))}"
                    yield Fault(("posts", post, key), message)
                elif name in placed:
                    message = f"'{name}' stands at post {placed[name]} already. Name it once."
                    yield Fault(("posts", post, key), message)
                placed.setdefault(name, post)
    for name in plan.systems:
        if plan.post_of(name) is None:
            yield Fault(("posts",), f"The system '{name}' stands at no post. Add it to one.")
    if len({name.casefold() for name in plan.posts}) < len(plan.posts):
        yield Fault(("posts",), "Two posts have the same name. Rename one.")


def warnings(plan: Plan) -> Iterator[Fault]:
    for name, condition in plan.conditions.items():
        if len(plan.posts) > 1 and condition.change == "slow":
            message = "Posts set it for their own subjects, so each needs its own room and sensors."
            yield Fault(("conditions", name, "change"), message)
