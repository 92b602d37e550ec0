"""The reason that a failed command is given. The clock is real, since it tells whose output a line is."""

import re
import sys

import pytest

pytestmark = pytest.mark.thorough


def step(name, script):
    return f"sayso step {name} -- sh -c '{script}'"


LINT = step("lint", "echo 3 long lines; exit 1")
AFTER_LINT = "; earlier, step lint failed with exit status 1: 3 long lines"
DEPLOY = step("deploy", "echo copying; echo no route to host; exit 1")
DEPLOY_FAILED = "step deploy failed with exit status 1: no route to host"

REASONS = {
    "the last step": (f"{step('build', 'echo built')}; {DEPLOY}", DEPLOY_FAILED),
    "a silent step": (f"echo starting; {step('deploy', 'exit 2')}", "step deploy failed with exit status 2"),
    "after a handled one": (f"{LINT} || true; {DEPLOY}", DEPLOY_FAILED),
    "handled, then own words": (
        f"{LINT} || true; echo disk full; exit 1",
        f"exit status 1: disk full{AFTER_LINT}",
    ),
    "handled, then another status": (f"{LINT} || true; exit 4", f"exit status 4{AFTER_LINT}"),
    "handled, then a step": (
        f"{LINT} || true; {step('build', 'echo built >&2')}; false",
        f"exit status 1{AFTER_LINT}",
    ),
    "a trap that prints": (
        f"trap 'echo cleaning up' EXIT; {DEPLOY}",
        f"exit status 1: cleaning up; earlier, {DEPLOY_FAILED}",
    ),
    "a rollback": (
        f"{DEPLOY} || {step('undo', 'echo undone')}; false",
        f"exit status 1; earlier, {DEPLOY_FAILED}",
    ),
    "mended by another try": (
        f"for n in 1 2; do {step('up', 'test -e on || ! touch on')}; done; exit 4",
        "exit status 4",
    ),
    "an error before buffered output": (
        step("dump", "echo error: no column >&2; sleep 0.3; seq 80; exit 2"),
        "step dump failed with exit status 2: error: no column",
    ),
    "cleaning up afterwards": (
        f"trap 'echo cleaning up' EXIT; {step('deploy', 'echo refused >&2; exit 7')}",
        "step deploy failed with exit status 7: refused",
    ),
    "an inner step": (
        f'sayso step release -- sh -c "{step("deploy", "exit 3")}"',
        "step release/deploy failed with exit status 3",
    ),
    "an inner step that was handled": (
        f'sayso step release -- sh -c "{LINT} || true"; false',
        "exit status 1",
    ),
    "beside another step": (
        f"mkfifo on off; {step('slow', ': > on; cat off; echo fine')} & "
        f"cat on; {DEPLOY}; : > off; wait; exit 1",
        DEPLOY_FAILED,
    ),
    "an error on the other stream": (
        step("dump", "seq 80; echo FATAL: disk quota exceeded >&2; exit 2"),
        "step dump failed with exit status 2: FATAL: disk quota exceeded",
    ),
    "far more than is kept": (
        step("dump", "seq 400000; echo no space left; exit 2"),
        "step dump failed with exit status 2: no space left",
    ),
    "an error before the last line": (
        "echo 'FATAL: disk quota exceeded'; echo 'make: stopped'; exit 2",
        "exit status 2: FATAL: disk quota exceeded",
    ),
    "colours and progress": (
        r"printf '10%%\r90%%\r\033[31mdb down\n\033[0m'; exit 1",
        "exit status 1: db down",
    ),
}


@pytest.mark.parametrize(("script", "reason"), REASONS.values(), ids=REASONS)
async def test_the_reason_names_the_step_and_the_line_that_ended_the_script(real_tree, script, reason):
    await real_tree.start()
    real_tree.add_job(command=script, retries=0)
    assert (await real_tree.run_is("failed")).reason == reason


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("sayso ask --approval Go; false", "exit status 1"),
        ("sayso ask --approval --json Go; false", "exit status 1"),
        ("sayso ask --approval Go; sayso step deploy -- false", "step deploy failed with exit status 1"),
        (step("deploy", "sayso ask --approval Go && false"), "step deploy failed with exit status 1"),
        (
            f"{LINT}; sayso ask --approval Go > /dev/null && false",
            "exit status 1; earlier, step lint failed with exit status 1",
        ),
        ("sayso ask --approval Go && echo disk full && false", "exit status 1: disk full"),
    ],
)
async def test_an_answer_or_replayed_output_is_never_the_reason(real_tree, script, reason):
    await real_tree.start()
    real_tree.add_job(command=script, retries=0)
    real_tree.respond(await real_tree.pending_ask(), decision="approve")
    assert (await real_tree.run_is("failed")).reason == reason


async def test_a_timeout_names_the_step_that_it_cut_off(real_tree):
    await real_tree.start()
    real_tree.add_job(command="sayso step upload -- sleep 60", timeout=4, retries=0)
    assert (await real_tree.run_is("failed")).reason == "timed out after 4s of work, in step upload"


async def test_a_silent_failure_does_not_show_what_an_earlier_start_printed(running):
    running.add_job(command="sayso step deploy --approve -- false", retries=0)
    running.respond(await running.pending_ask(), decision="approve")
    run = await running.run_is("failed")
    assert (run.output, run.history[0].output) == ("", "")


@pytest.mark.parametrize(
    ("use", "reason"),
    [
        ("boom()", "step boom failed with exit status 1: ValueError: disk full"),
        (
            "try: boom()\nexcept ValueError: raise SystemExit('gave up')",
            "exit status 1: gave up; earlier, step boom failed with exit status 1: ValueError: disk full",
        ),
    ],
)
async def test_an_exception_in_a_python_step_is_one_failure(real_tree, use, reason):
    program = "import sayso\n@sayso.step\ndef boom(): print('about to'); raise ValueError('disk full')\n"
    (real_tree.path / "job.py").write_text(program + use)
    await real_tree.start()
    real_tree.add_job(command=f"{sys.executable} job.py", retries=0)
    assert re.sub(r"boom-\w+", "boom", (await real_tree.run_is("failed")).reason) == reason
