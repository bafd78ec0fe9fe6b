"""Model APIs that ask for one shell command, and then say that they are done."""
import json


def stream(call, events):
    call.reply("".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events),
               headers={"Content-Type": "text/event-stream"})


class Model:
    """`keys` holds what each request logged in with, and `results` what the agent said the command printed."""

    def __init__(self, command):
        self.command, self.keys, self.results = command, set(), []


class Anthropic(Model):
    host, path = "api.anthropic.com", "/v1/messages"

    def __call__(self, call):
        request = json.loads(call.body)
        self.keys.add(call.headers["x-api-key"])
        results = [json.dumps(part["content"]) for message in request["messages"] for part in message["content"]
                   if isinstance(part, dict) and part["type"] == "tool_result"]
        self.results += results
        shells = [tool["name"] for tool in request.get("tools", []) if tool["name"].lower() == "bash"]
        if results or not shells:
            block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}, "end_turn"
        else:
            block, reason = {"type": "tool_use", "id": "toolu_1", "name": shells[0], "input": {}}, "tool_use"
            arguments = json.dumps({"command": self.command, "description": "try"})
            delta = {"type": "input_json_delta", "partial_json": arguments}
        usage = {"input_tokens": 1, "output_tokens": 1}
        stream(call, [
            {"type": "message_start", "message": {"id": f"msg_{len(results)}", "type": "message", "role": "assistant",
                                                  "model": request["model"], "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"}])


class Gemini(Model):
    host, path = "generativelanguage.googleapis.com", "/v1beta/models/gemini-2.5-pro:streamGenerateContent"

    def __call__(self, call):
        self.keys.add(call.headers["x-goog-api-key"])
        results = [json.dumps(part["functionResponse"]) for content in json.loads(call.body)["contents"]
                   for part in content["parts"] if "functionResponse" in part]
        self.results += results
        part = {"text": "done"} if results else {
            "functionCall": {"name": "run_shell_command", "args": {"command": self.command}}}
        answer = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
        call.reply(f"data: {json.dumps(answer)}\n\n", headers={"Content-Type": "text/event-stream"})


class OpenAI(Model):
    host, path = "api.openai.com", "/v1/responses"

    def __call__(self, call):
        if call.command == "GET":
            return call.reply(status=426)  # to a WebSocket request; the client then uses plain HTTP
        request = json.loads(call.body)
        self.keys.add(call.headers["Authorization"].removeprefix("Bearer "))
        results = [json.dumps(item["output"]) for item in request["input"] if "output" in item]
        self.results += results
        if results:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
        else:
            item = {"type": "function_call", "call_id": "call_1", "name": "exec_command",
                    "arguments": json.dumps({"cmd": self.command})}
        stream(call, [{"type": "response.created", "response": {"id": "resp_1"}},
                      {"type": "response.output_item.done", "item": item},
                      {"type": "response.completed", "response": {"id": "resp_1"}}])
