"""One network's progress: a bar on a terminal, and plain lines in a log."""

from rich.console import Console
from rich.progress import Progress, TextColumn

from fs6d_edge.training.loop import ranks
from fs6d_edge.training.progress import announce


class ProgressBar:
    """Shows how much of a budget is spent, for the length of a `with` block."""

    def __init__(self, name: str, budget_seconds: float, spent_seconds: float) -> None:
        self._name = name
        self._budget_seconds = budget_seconds
        console = Console(stderr=True, quiet=not ranks.is_leader())
        columns = (*Progress.get_default_columns(), TextColumn("{task.fields[status]}"))
        self._bar = Progress(*columns, console=console, disable=not console.is_terminal)
        self._row = self._bar.add_task(
            name, total=budget_seconds, completed=int(spent_seconds), status=""
        )

    def __enter__(self) -> "ProgressBar":
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def move_to(self, spent_seconds: float) -> None:
        """Move the bar, if there is one."""
        self._bar.update(self._row, completed=spent_seconds)

    def report(self, spent_seconds: float, status: str) -> None:
        """Show `status` beside the bar, or else on a line of its own."""
        self._bar.update(self._row, status=status)
        if self._bar.disable:
            share = min(spent_seconds / self._budget_seconds, 1)
            announce(f"{self._name} {share:4.0%}  {status}")
