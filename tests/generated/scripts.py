"""Shell scripts in which every action is gated, made from a seed.

An action is `sh act NAME`, and no two places in a script share a NAME. Each bare ask appends what it was told
to `heard/NAME`, which shows what an ask was about when its words do not.
"""

import re
import shlex
from dataclasses import dataclass
from itertools import count
from random import Random

# $1 is the action's name, $2 its item, and $3 what it does besides.
ACT = """
result=done
case $3 in
  shrink) rm -f "list/$2" ;;
  grow) touch list/0 ;;
  flip) if [ -e flag ]; then rm -f flag; else touch flag; fi ;;
  fail-once) [ -e "failed-$1" ] || { touch "failed-$1"; result=failed; } ;;
esac
echo "$result $1 $(cat input)" >> effects
[ $result = done ]
"""
FIXED_WORDS = "Next host?"
"""Only for places that every start of the script comes to in the same order."""
LOOSE_WORDS = "Next one?"

_LOOPS = (
    "for x in $(ls list); do\n{}\ndone",
    "ls list | while read x; do\n{}\ndone",
    "for x in $(ls list | sort $([ -e flag ] && echo -r)); do\n{}\ndone",
    "for x in $(ls list | sort $([ $SAYSO_ATTEMPT = 2 ] && echo -r)); do\n{}\ndone",
    "for x in $(ls list); do (\n{}\n) & done; wait",
)


@dataclass(frozen=True)
class Script:
    text: str
    strict: bool


def generate(seed):
    script, random = _Writer(Random(seed)).script(), Random(f"waits {seed}")
    share = random.choice([0, 0, 0.6, 1])  # of its approvals, that wait in place
    text = re.sub(
        r"--approv(e|al)", lambda flag: flag[0] + " --wait" * (random.random() < share), script.text
    )
    return Script(text, script.strict)


class _Writer:
    def __init__(self, random):
        self._random, self._places = random, count()
        self._strict, self._set_e = random.random() < 0.5, random.random() < 0.4

    def script(self):
        parts = [self._part() for _ in range(self._random.choice([1, 1, 2]))]
        # Two of these start the script once more when all its actions are behind it.
        parts += self._random.choice([[], ['sayso ask "Anything else?"'], ["[ $SAYSO_ATTEMPT = 2 ]"]])
        return Script("\n".join(["set -e"] * self._set_e + parts), self._strict)

    def _part(self):
        if self._random.random() < 0.2:
            return f"for x in a b; do\n{self._gate(FIXED_WORDS)}\nsleep 0.1\ndone"
        return self._random.choices([self._loop, self._branch, self._parallel, self._nested], [5, 2, 2, 1])[
            0
        ]()

    def _simple(self):
        return self._loop() if self._random.random() < 0.3 else f"x=a\n{self._gate()}"

    def _loop(self):
        return self._random.choice(_LOOPS).format(self._gate())

    def _branch(self):
        return f"if [ -e flag ]; then\n{self._simple()}\nelse\n{self._simple()}\nfi\n{self._simple()}"

    def _parallel(self):
        late = self._random.choice(["", "[ -e flag ] || sleep 0.1\n"])
        return f"(\n{late}{self._simple()}\n) &\n(\n{self._simple()}\n) &\nwait"

    def _nested(self):
        inside = shlex.quote("set -e\n" * self._set_e + self._loop())
        return f"sayso step outer{next(self._places)} -- sh -c {inside}"

    def _gate(self, words=LOOSE_WORDS):
        choice = self._random.choice
        form = choice(["step", "ask", "ask"])
        name = f"{next(self._places):02}-{form}-$x"
        command = (
            f"-- sh act {name} $x {choice(['shrink', 'shrink', 'grow', 'flip', 'fail-once', 'nothing'])}"
        )
        pipe = choice(["", "", " | cat"])
        if form == "step":
            options = choice(["", f' --title "{words}"', " --attach input"])
            return f"sayso step {name} --approve{options} {command}{pipe}"
        title = choice([words, words, words, f"Do {name}?"])
        ask, heard = f'sayso ask --approval "{title}" --json', f">> heard/{name}"
        step = f"sayso step {name} {command}{pipe}"
        forms = [
            f"{ask} {heard} && {step}",
            f'{ask} {heard} && sayso ask "Why $x?" && {step}',
            f"if {ask} {heard}; then sayso step {name}-first -- true; {step}; fi",
            f"if {ask} {heard}; then {step}; else sayso step {name}-instead --after-no -- true; fi",
        ]
        if self._set_e or self._strict:
            forms += [f"{ask} {heard}\n{step}"] * 2
        if self._strict:  # A pipe hides the no from the shell.
            forms += [f"{ask} | cat {heard}\n{step}"] * 2
        return choice(forms)
