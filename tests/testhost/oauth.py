"""An OAuth server with rotating refresh tokens, as routes for a Web."""
import base64
import json
import secrets
import threading
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urlsplit

EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"


def unpadded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def jwt(claims):
    parts = [json.dumps({"alg": "RS256"}).encode(), json.dumps(claims).encode(), secrets.token_bytes(256)]
    return ".".join(map(unpadded, parts))


def claims_of(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))


@dataclass
class Session:
    account: str
    scope: str
    tokens: dict = field(default_factory=dict)
    keys: list = field(default_factory=list)


class OAuth:
    """Only a session's newest tokens work, and a refresh token that comes twice ends its session.

    `signed` makes the access token a JWT too. `before_answer`, if set, is called once new tokens are in force, and
    `send` may be replaced to answer in another way.
    """

    def __init__(self, signed=False, prefixes=("at-", "rt-", "sk-"), lifetime=3600):
        self.signed, self.prefixes, self.lifetime = signed, prefixes, lifetime
        self.codes, self.spent, self.sessions = {}, {}, []
        self.issued = []  # every secret that has left the server
        self.refreshes = self.reuses = 0
        self.before_answer = None
        self.lock = threading.Lock()

    def code(self, account="alice", scope="read write"):
        """What the browser gets once ACCOUNT has consented."""
        code = secrets.token_hex(8)
        self.codes[code] = Session(account, scope)
        return code

    def consent(self, authorize_url, account="alice"):
        """Where the browser is sent after it has opened AUTHORIZE_URL."""
        query = dict(parse_qsl(urlsplit(authorize_url).query))
        answer = {"code": self.code(account, query.get("scope", "")), "state": query["state"]}
        return f"{query['redirect_uri']}?{urlencode(answer)}"

    def holder(self, kind, token):
        return next((session for session in self.sessions if session.tokens[kind] == token), None)

    def caller(self, handler):
        """The session whose access token or key the request bears, or None."""
        token = handler.headers.get("X-Api-Key") or handler.headers.get("Authorization", "").removeprefix("Bearer ")
        return self.holder("access_token", token) or next((one for one in self.sessions if token in one.keys), None)

    def issue(self, session):
        name = session.account
        claims = {"sub": name, "email": f"{name}@ok.test", "exp": int(time.time()) + self.lifetime,
                  "https://api.openai.com/auth": {"chatgpt_account_id": f"team-of-{name}", "chatgpt_plan_type": "pro",
                                                  "chatgpt_user_id": name}}
        access = jwt(claims) if self.signed else self.prefixes[0] + secrets.token_urlsafe(70)
        session.tokens = {"access_token": access, "refresh_token": self.prefixes[1] + secrets.token_urlsafe(70),
                          "id_token": jwt(claims)}
        self.issued += session.tokens.values()
        return {**session.tokens, "token_type": "Bearer", "expires_in": self.lifetime, "scope": session.scope,
                "account": {"uuid": name, "email_address": claims["email"]}, "organization": {"uuid": f"of-{name}"}}

    def mint(self, session):
        session.keys.append(self.prefixes[2] + secrets.token_urlsafe(70))
        self.issued.append(session.keys[-1])
        return session.keys[-1]

    def refresh(self, token):
        if self.spent.get(token) in self.sessions:
            self.reuses += 1
            self.sessions.remove(self.spent[token])
        if not (session := self.holder("refresh_token", token)):
            return None
        self.spent[token] = session
        self.refreshes += 1
        return self.issue(session)

    def grant(self, form):
        kind = form.get("grant_type")
        if kind == "refresh_token":
            return self.refresh(form.get("refresh_token"))
        if kind == EXCHANGE and (session := self.holder("id_token", form.get("subject_token"))):
            return {"access_token": self.mint(session)}
        if session := self.codes.pop(form.get("code") or form.get("device_code"), None):
            self.sessions.append(session)
            return self.issue(session)
        return None

    def send(self, handler, answer, status=200):
        handler.reply(json.dumps(answer), status, {"Content-Type": "application/json"})

    # The routes.

    def token(self, handler):
        text = handler.body.decode()
        form = json.loads(text) if "json" in handler.headers.get("Content-Type", "") else dict(parse_qsl(text))
        with self.lock:
            answer = self.grant(form)
        if not answer:
            error = "authorization_pending" if "device_code" in form else "invalid_grant"
            return self.send(handler, {"error": error}, 400)
        if self.before_answer:
            self.before_answer()
        return self.send(handler, answer)

    def create_key(self, handler):
        session = self.caller(handler)
        self.send(handler, {"raw_key": self.mint(session)} if session else {"error": "who"}, 200 if session else 401)

    def whoami(self, handler):
        session = self.caller(handler)
        handler.reply(session.account if session else "nobody", 200 if session else 401)
