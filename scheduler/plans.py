"""What a run will do, with everything looked up. It is fixed when the run starts."""

import hashlib

from pydantic import Field

from gateway.config import Config
from gateway.durations import format_duration
from gateway.errors import Invalid
from gateway.fields import View
from gateway.files import read_text
from scheduler.models import Category, Definition, Permission

_DEFAULT_PERMISSIONS: dict[Category, Permission] = {"ask": "allow", "bash": "ask"}
_DEFAULT_PROMPT = "Carry out the job task."
_UNATTENDED = (
    "You are running as a scheduled job. Nobody is watching, and your final message is the job's result."
)


class Plan(View):
    definition: Definition
    task: str | None = None
    model: str | None = None
    prompt: str = ""
    instructions: str = ""
    permissions: dict[Category, Permission] = Field(default_factory=dict)

    def digest(self) -> str:
        """What an approval is bound to. It leaves out our own wording, which an upgrade may change."""
        chosen = self.model_dump_json(exclude_defaults=True, exclude={"prompt", "instructions"})
        return hashlib.sha256(chosen.encode()).hexdigest()

    def describe(self) -> str:
        """All that an approver is agreeing to."""
        job = self.definition
        parts = {
            "Command": job.command,
            "Prompt": job.prompt,
            f"Task ({job.file})": self.task,
            "System prompt": job.system_prompt,
        }
        limits = {
            "Model": self.model,
            "Tools": ", ".join(f"{category}={action}" for category, action in self.permissions.items()),
            "Retries": str(job.retries),
            "Timeout": job.timeout and format_duration(job.timeout),
        }
        blocks = [f"{heading}:\n{text}" for heading, text in parts.items() if text]
        return "\n\n".join(
            [*blocks, "\n".join(f"{name}: {value}" for name, value in limits.items() if value)]
        )


def make_plan(definition: Definition, config: Config) -> Plan:
    """Raises Invalid if the job cannot run as things stand."""
    config.directory.policy(definition.policy)
    if definition.command:
        return Plan(definition=definition)
    if config.agent is None:
        raise Invalid("an agent job needs a model; add an [agent] table to the config")
    task = None
    if definition.file:
        try:
            task = read_text(config.worktree / definition.file).strip()
        except Invalid as error:
            raise Invalid(f"task {error}") from None
        if not task and not definition.prompt:
            raise Invalid(f"the task file {definition.file} is empty; describe the task in it")
    blocks = (_UNATTENDED, task and f"## Job task\n\n{task}", definition.system_prompt)
    return Plan(
        definition=definition,
        task=task,
        model=config.agent.model,
        prompt=definition.prompt or _DEFAULT_PROMPT,
        instructions="\n\n".join(block for block in blocks if block),
        permissions=_DEFAULT_PERMISSIONS | definition.tool_permissions,
    )
