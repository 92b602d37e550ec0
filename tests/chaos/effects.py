"""Side effects: lines that each step appends to its work's file."""

import shlex
from hashlib import sha256

_PLAN = '"$SAYSO_RUN_DIR/plan"'
_PLAN_LINES = 170_000  # Over the 1 MiB that a step's result carries itself.
PLAN_SHA256 = sha256("".join(f"{n + 1}\n" for n in range(_PLAN_LINES)).encode()).hexdigest()


def command(work, step, detail="-", seconds=0.1):
    """Takes a moment, so that a kill can land in its middle."""
    file = f"effects/{work}"
    named = "id=$$.$(date +%N)"  # In a sandbox, each execution has the same process id.
    return (
        f"{named}; echo begin {step} $id {detail} >> {file}; sleep {seconds}; echo end {step} $id >> {file}"
    )


def script_step(work, step, options="", inside=None):
    """The line after it shows that Sayso had confirmed its end."""
    inside = shlex.quote(inside or command(work, step))
    return f"sayso step {step} {options} -- sh -c {inside}\necho past {step} >> effects/{work}"


def plan_and_apply(work, options):
    """The plan is a step's output, so each start writes it anew from the replay. `apply` notes its hash."""
    plan = f"{command(work, 'plan')}; seq {_PLAN_LINES}"
    apply = command(work, "apply", f"$(sha256sum < {_PLAN} | cut -c -64)", seconds=0.5)
    lines = (
        "ulimit -f unlimited",  # Only the daemon's disk fills up.
        script_step(work, "plan", f"> {_PLAN}", plan),
        script_step(work, "apply", f"--approve {options} --title 'Apply {work}?' --attach {_PLAN}", apply),
    )
    return "\n".join(lines)


class Effects:
    def __init__(self, worktree):
        self._folder = worktree / "effects"
        self._folder.mkdir()

    def of(self, work):
        file = self._folder / work
        return [line.split() for line in file.read_text().splitlines()] if file.exists() else []

    def lines(self):
        return sum(file.read_bytes().count(b"\n") for file in self._folder.iterdir())

    def note_past(self, work, step):
        with (self._folder / work).open("a") as file:
            file.write(f"past {step}\n")

    def under_way(self, work):
        return any(words[0] == "begin" for words in self.of(work)[-1:])
