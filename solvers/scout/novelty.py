"""Novelty by width (Lipovetzky and Geffner): has a state made some object fact true for the first time?"""

from solvers.scout.scene import SIDE, Scene

MAX_FACTS = 500_000


class FactNovelty:
    """A fact is an object of some class standing at some place."""

    def __init__(self) -> None:
        self.facts: set[int] = set()

    def is_novel(self, scene: Scene) -> bool:
        s = scene.segments
        facts = (scene.looks * 31 + s.top * SIDE + s.left)[scene.is_object].tolist()
        if len(self.facts) > MAX_FACTS:
            self.facts.clear()
        known = len(self.facts)
        self.facts.update(facts)
        return len(self.facts) > known
