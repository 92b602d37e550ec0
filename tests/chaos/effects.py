"""Side effects: lines that each step appends to its work's file."""

import shlex


def command(work, step, detail="-"):
    """Takes a moment, so that a kill can land in its middle."""
    file = f"effects/{work}"
    return f"echo begin {step} $$ {detail} >> {file}; sleep 0.1; echo end {step} $$ >> {file}"


def script_step(work, step):
    """The line after it shows that Sayso had confirmed its end."""
    return (
        f"sayso step {step} -- sh -c {shlex.quote(command(work, step))}\necho past {step} >> effects/{work}"
    )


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
