"""How a run's reason names the step that failed."""

from gateway.util.text import one_line, program_output
from scheduler.state.models import Run, Step


def failed_step(run: Run) -> Step | None:
    """The step that the run's reason names."""
    for step in reversed(run.steps):
        if step.exit_status and (run.reason or "").startswith(step_failure(step.name, step.exit_status)):
            return step
    return None


def step_failure(name: str, status: int) -> str:
    return f"step {shown(name)} failed with exit status {status}"


def shown(name: str) -> str:
    return one_line(program_output(name), 100)
