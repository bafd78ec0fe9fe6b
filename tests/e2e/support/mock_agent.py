#!/usr/bin/python3
"""A small full-screen agent, with Claude Code's files and endpoints."""
import json
import subprocess
import sys
import termios
import tty
from pathlib import Path
from urllib.request import Request, urlopen

LOGIN = Path.home() / ".claude/.credentials.json"


def post(url, body, **headers):
    return urlopen(Request(url, json.dumps(body).encode(), {"Content-Type": "application/json", **headers})).read()


def obtain(**form):
    answer = json.loads(post("https://platform.claude.com/v1/oauth/token", form))
    LOGIN.parent.mkdir(exist_ok=True)
    LOGIN.write_text(json.dumps({"claudeAiOauth": {"accessToken": answer["access_token"],
                                                   "refreshToken": answer["refresh_token"]}}))
    return answer["access_token"]


def ask_model(token, *content):
    body = {"model": "mock", "tools": [{"name": "Bash"}], "messages": [{"content": content}]}
    lines = post("https://api.anthropic.com/v1/messages", body, Authorization=f"Bearer {token}").splitlines()
    events = [json.loads(line[5:]) for line in lines if line.startswith(b"data:")]
    return next(event["delta"] for event in events if event["type"] == "content_block_delta")


def main():
    if not LOGIN.exists():
        obtain(grant_type="authorization_code", code=input("Paste code: "))
    modes = termios.tcgetattr(0)
    tty.setraw(0)
    print("\033[?1049hready\r", flush=True)
    if sys.argv[1:]:
        token = obtain(grant_type="refresh_token",
                       refresh_token=json.loads(LOGIN.read_text())["claudeAiOauth"]["refreshToken"])
        output = subprocess.getoutput(json.loads(ask_model(token)["partial_json"])["command"])
        print(ask_model(token, {"type": "tool_result", "content": output})["text"], flush=True)
    sys.stdin.read(1)
    print("\033[?1049l", end="", flush=True)
    termios.tcsetattr(0, termios.TCSANOW, modes)


if __name__ == "__main__":
    main()
