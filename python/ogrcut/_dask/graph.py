"""Tasks on the partitions of a frame."""

import uuid
from collections.abc import Callable
from typing import Any

import dask.dataframe
from dask.dataframe.utils import clear_known_categories
from dask.delayed import Delayed
from dask.task_spec import DataNode, Task, TaskRef

# The results that one task of a tree merges.
FAN_IN = 8


class Graph:
    """Arguments that are references stand for the results of other tasks."""

    def __init__(self, name: str) -> None:
        self.name = f"ogrcut-{name}"
        self.token = uuid.uuid4().hex
        self.tasks: dict[Any, Any] = {}

    def partitions_of(self, frame: Any) -> list[TaskRef]:
        frame = frame.optimize()
        self.tasks.update(frame.__dask_graph__())
        return [TaskRef(key) for key in frame.__dask_keys__()]

    def key(self, step: str) -> tuple[str, int]:
        return f"{self.name}-{step}-{self.token}", len(self.tasks)

    def hold(self, value: object) -> TaskRef:
        """A value that each worker gets once, however many of its tasks use it."""
        key = self.key("data")
        self.tasks[key] = DataNode(key, value)
        return TaskRef(key)

    def add(self, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key = self.key(function.__name__)
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def tree(self, merge: Callable[..., Any], leaves: list[TaskRef], *first: Any) -> TaskRef:
        """Calls `merge` with `first` and a few neighbouring results, until one is left."""
        while len(leaves) > 1:
            leaves = [self.add(merge, *first, *leaves[at : at + FAN_IN]) for at in range(0, len(leaves), FAN_IN)]
        return leaves[0]

    def frame(self, partitions: list[TaskRef], model: Any) -> Any:
        """The lazy frame of those, with the columns of `model`."""
        keys, divisions = [partition.key for partition in partitions], (None,) * (len(partitions) + 1)
        # A sample does not show all the categories of another layer's column.
        columns = clear_known_categories(model.iloc[:0], index=False)
        return dask.dataframe.from_graph(self.tasks, columns, divisions, keys, self.name)

    def compute(self, result: TaskRef) -> Any:
        return Delayed(result.key, self.tasks).compute()
