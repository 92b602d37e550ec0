"""A scripted, streaming Messages API, for Claude Code. It refuses a call that has no result."""

import json

from tests.fakes.streaming import StreamingModel


class FakeMessagesApi(StreamingModel):
    path = "/v1/messages"

    def results(self):
        """The tool results in the latest request."""
        return [_text(block["content"]) for block in _blocks(self.requests[-1], "tool_result")]

    def tools_offered(self):
        return [tool["name"] for tool in self.requests[-1]["tools"]]

    def fault_in(self, body):
        calls = [block["id"] for block in _blocks(body, "tool_use")]
        results = [block["tool_use_id"] for block in _blocks(body, "tool_result")]
        return sorted(calls) != sorted(results) and f"tool_use ids {calls} have the results {results}"

    def events(self, body, parts):
        number, usage = len(self.requests), {"input_tokens": 10, "output_tokens": 5}
        head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": body["model"]}
        yield "message_start", {"message": head | {"content": [], "usage": usage | {"output_tokens": 1}}}
        for index, part in enumerate(parts):
            if isinstance(part, str):
                block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
            else:
                block = {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": part.tool, "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(part.arguments)}
            yield "content_block_start", {"index": index, "content_block": block}
            yield "content_block_delta", {"index": index, "delta": delta}
            yield "content_block_stop", {"index": index}
        stop = "end_turn" if isinstance(parts[-1], str) else "tool_use"
        yield "message_delta", {"delta": {"stop_reason": stop}, "usage": usage}
        yield "message_stop", {}


def _blocks(body, kind):
    contents = [message["content"] for message in body["messages"] if isinstance(message["content"], list)]
    return [block for content in contents for block in content if block["type"] == kind]


def _text(content):
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)
