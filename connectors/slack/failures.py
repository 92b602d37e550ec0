"""What Slack's errors mean, for us and for the operator."""

from fnmatch import fnmatchcase

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError

from connectors.api import CannotSend, Retry, Undeliverable

SLACK_ERRORS = (SlackClientError, aiohttp.ClientError, TimeoutError)

# Waiting does not help with those about one destination, or about one message.
_OF_THE_DESTINATION = {
    "check the id, and invite the app if the channel is private": "channel_not_found team_not_found",
    "check the member id": """
        user_not_found users_not_found user_not_visible user_disabled users_list_not_supplied
        not_enough_users too_many_users invalid_user_combination""",
    "invite the app to the channel": "not_in_channel channel_is_limited_access",
    "invite the person to the channel": "user_not_in_channel",
    "the channel is archived": "is_archived",
    "the channel is frozen, archived or deleted": "is_inactive",
    "switch on the Messages tab under App Home": "messages_tab_disabled",
    "the id is a bot's": "cannot_dm_bot",
    "have an admin let this person use the app": "app_access_restricted",
    "the workspace does not let the app post there": """
        restricted_action restricted_action_* ekm_access_denied posting_to_channel_denied
        method_not_supported_for_channel_type send_on_behalf_not_allowed""",
}
_OF_THE_MESSAGE = {
    "that message takes no replies": """
        cannot_reply_to_message cant_broadcast_message restricted_action_thread_locked
        restricted_action_non_threadable_channel""",
    "the message was deleted": "message_not_found thread_not_found",
    "another app sent the message": "cant_update_message",
    "the workspace no longer allows editing it": "edit_window_closed",
    "the file cannot be shared there": """
        blocked_file_type slack_connect_*blocked* file_deleted file_is_deleted file_not_found
        file_share_limit_reached max_file_sharing_exceeded missing_file_data unable_to_share_files""",
    "the form was opened too late": "exchanged_trigger_id expired_trigger_id invalid_trigger_id",
    "Slack would not show it": """
        invalid_blocks* invalid_attachments invalid_metadata_* metadata_* msg_*too_long no_text block_mismatch
        attachment_payload_limit_exceeded too_many_attachments too_many_contact_cards view_too_large
        markdown_text_conflict no_dual_broadcast_content_update""",
    "Slack does not take this request": """
        as_user_not_supported draft_* duplicate_* invalid_cursor invalid_ts_* invalid_arguments""",
}
# These stop every message until the operator mends the app. Any other error is taken to pass.
_OF_THE_APP = {
    "check the tokens under [slack]": """
        invalid_auth not_authed not_allowed_token_type missing_args enterprise_is_restricted
        forbidden_team""",
    "check `api_url` under [slack]": "insecure_request",
    "reinstall the app, and put its new token in the config": "token_revoked token_expired account_inactive",
    "add the scopes of the manifest, and reinstall the app": "missing_scope",
    "the workspace has used up the messages of its plan": "message_limit_exceeded",
}


def is_passing(error: Exception) -> bool:
    """Whether the same call may well work in a moment."""
    if not isinstance(error, SlackApiError):
        return True
    return bool(error.response.status_code == 429 or error.response.status_code >= 500)


def result_of(error: Exception) -> Retry | Undeliverable:
    if not isinstance(error, SlackApiError):
        # An aiohttp response error quotes the socket's URL, which holds a ticket.
        cause = error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
        return Retry(f"Slack cannot be reached: {cause}")
    data = getattr(error.response, "data", None)
    name = data.get("error") if isinstance(data, dict) else None
    if advice := _advice(name, _OF_THE_MESSAGE):
        return Undeliverable(f"Slack refused: {name}; {advice}", only_this_message=True)
    if advice := _advice(name, _OF_THE_DESTINATION):
        return Undeliverable(f"Slack refused: {name}; {advice}")
    wait = error.response.headers.get("Retry-After") or error.response.headers.get("retry-after") or ""
    if wait.isdecimal():
        return Retry(f"rate limited (429): Slack asks us to wait {wait}s", float(wait))
    if name is None:
        return Retry("Slack cannot be reached: it answered with an error page")
    if advice := _advice(name, _OF_THE_APP):
        return CannotSend(f"Slack refused: {name}; {advice}")
    return Retry(f"Slack refused: {name}")


def _advice(name: object, table: dict[str, str]) -> str | None:
    for advice, patterns in table.items():
        if any(fnmatchcase(str(name), pattern) for pattern in patterns.split()):
            return advice
    return None
