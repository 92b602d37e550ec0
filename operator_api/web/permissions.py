"""What a job may do and who may do what with it, as the config has it now."""

from sqlalchemy import select

from gateway.access import roles, tokens
from gateway.config import Config
from gateway.config.sandbox import is_weaker
from gateway.model.people import Actor
from gateway.store import Row, Tx
from gateway.util.errors import Invalid
from gateway.util.fields import pick
from scheduler.jobs.access import operators_of
from scheduler.plans import backend_permissions, profiles
from scheduler.state import queries
from scheduler.state.definition import Definition
from scheduler.state.queries import Reader
from scheduler.state.tables import job_viewers, jobs

FIELDS = (
    *("tool_permissions", "tools_deny", "sandbox", "writable", "network", "secrets"),
    *("viewers", "operators"),
)
"""The fields of a job that `labelled` covers."""

_HEADINGS = {"allow": "Its agent may use", "ask": "Its agent must ask for", "deny": "Its agent is denied"}


def labelled(tx: Tx, config: Config, job: Row) -> dict[str, str]:
    definition = queries.definition_of(job)
    return {
        **_of_its_agent(config, definition),
        "Sandbox": _sandbox(config, definition),
        "Also writable": ", ".join(definition.writable),
        "Network": "open" if definition.network else "only Sayso's API",
        "Secrets": ", ".join(definition.secrets) or "none",
        **_people(tx, config, job),
        "Triggers": ", ".join(_triggers(tx, config, job)),
    }


def followers(tx: Tx, job: Row, reader: Reader) -> list[str]:
    query = select(jobs.c.name).where(jobs.c.follows == job.canonical_name, reader.jobs)
    return [row.name for row in tx.rows(query.order_by(jobs.c.canonical_name))]


def _of_its_agent(config: Config, definition: Definition) -> dict[str, str]:
    if definition.command:
        return {}
    try:
        if definition.backend:
            agent, servers = backend_permissions.for_backend(definition, config.agent), []
        elif config.agent:
            agent, servers = profiles.profile_for(definition, config.agent), list(config.agent.mcp)
        else:
            raise Invalid("the config has no [agent] table")
    except Invalid as error:
        return {"Its agent cannot start": str(error)}
    facts = {
        heading: ", ".join(category for category, given in agent.permissions.items() if given == permission)
        for permission, heading in _HEADINGS.items()
    }
    return facts | {"Denied tools": ", ".join(agent.tools_deny), "MCP servers": ", ".join(servers)}


def _sandbox(config: Config, definition: Definition) -> str:
    configured = config.sandbox.mode
    if is_weaker(definition.sandbox, configured):
        return f"{definition.sandbox}, which is weaker than the configured {configured}"
    return definition.sandbox or configured


def _people(tx: Tx, config: Config, job: Row) -> dict[str, str]:
    directory, limits = config.directory, tx.find(job_viewers, job_seq=job.seq)
    everyone = [Actor(name, "web") for name in directory.people]
    viewers = [each for each in everyone if not limits or roles.is_in_each(directory, each, limits.lists)]
    resource = roles.Resource("job", job.name, operators_of(job))
    operators = [each for each in viewers if roles.may(directory, each, "run", resource)]

    def named(people: list[Actor]) -> str:
        if people == everyone:
            return "everyone"
        return ", ".join(each.person for each in people) or "only the machine's command line"

    return {"Who may see it": named(viewers), "Who may run it": named(operators)}


def _triggers(tx: Tx, config: Config, job: Row) -> list[str]:
    return [
        *(f"webhook {name}" for name, trigger in config.triggers.items() if pick(job.name, [trigger.job])),
        *(f"token {token.name}" for token in tokens.list_all(tx) if pick(job.name, token.jobs)),
    ]
