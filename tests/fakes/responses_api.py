"""A scripted, streaming Responses API, for Codex. It refuses a call that has no output."""

import json

from tests.fakes.streaming import StreamingModel


class FakeResponsesApi(StreamingModel):
    path = "/v1/responses"

    def results(self):
        """The tool results in the latest request."""
        return [str(item["output"]) for item in _items(self.requests[-1], "function_call_output")]

    def tools_offered(self):
        """A tool in a namespace is NAMESPACE.TOOL, here and in `use`."""
        return [
            ".".join(filter(None, (tool.get("name", tool["type"]), inner.get("name"))))
            for tool in self.requests[-1]["tools"]
            for inner in tool.get("tools", [{}])
        ]

    def fault_in(self, body):
        calls, outputs = (
            sorted(item["call_id"] for item in _items(body, kind))
            for kind in ("function_call", "function_call_output")
        )
        return calls != outputs and f"The calls {calls} have the outputs {outputs}"

    def events(self, body, parts):
        number = len(self.requests)
        yield "response.created", {"response": {"id": f"resp_{number}"}}
        for index, part in enumerate(parts):
            if isinstance(part, str):
                content = [{"type": "output_text", "text": part}]
                item = {
                    "type": "message",
                    "id": f"msg_{number}_{index}",
                    "role": "assistant",
                    "content": content,
                }
            else:
                namespace, _, name = part.tool.rpartition(".")
                item = {"type": "function_call", "call_id": f"call_{number}_{index}", "name": name}
                item |= {"arguments": json.dumps(part.arguments), "namespace": namespace or None}
            yield "response.output_item.done", {"output_index": index, "item": item}
        usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
        yield "response.completed", {"response": {"id": f"resp_{number}", "usage": usage}}


def _items(body, kind):
    return [item for item in body["input"] if item.get("type") == kind]
