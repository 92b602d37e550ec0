"""The output of a failed step that never reached the log, as in `v=$(sayso step …)`."""

from gateway.store import Tx
from gateway.util.secrets import Secrets
from gateway.util.text import end_within, program_output
from scheduler.replay.lease import Lease
from scheduler.replay.ledger import StepResult
from scheduler.state.tables import steps

_SHOWN = 2000
_TAKEN = "sayso: this step failed, and the script captured or redirected its output"


def for_the_log(tx: Tx, lease: Lease, name: str, result: StepResult, secrets: Secrets) -> str:
    """Empty if the log has it already, or there was none."""
    if not tx.has(steps, run_id=lease.run_id, name=name, epoch=lease.epoch, output_is_used=True):
        return ""
    if result.truncated or result.output_sha256:
        return f"{_TAKEN}, which is too long to show.\n"
    # Before it is shortened, since a part of a secret would not be recognised.
    end = secrets.redact_output(result.output.decode(errors="replace"))[-4 * _SHOWN :]
    text = end_within(secrets.redact(program_output(end)), _SHOWN)
    return f"{_TAKEN}. It ended with:\n{text}\n" if text else ""
