"""The vendors' servers, on loopback: their model APIs, and their logins.

    vendors.commands.append("git rebase main")   # the model has the agent run this next
    vendors.conversations[-1]                    # all that the agent last sent it, as JSON text
"""

import base64
import http.server
import json
import ssl
import subprocess
import threading
import time
import uuid

KEY = "dummy-key-0123456789-0123456789"
HOSTS = ["api.anthropic.com", "platform.claude.com", "claude.ai", "api.openai.com", "auth.openai.com",
         "chatgpt.com", "generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com",
         "oauth2.googleapis.com", "www.googleapis.com", "models.dev", "models.opencode.ai", "opencode.ai"]
# Each agent's tool for shell commands, and its parameter.
SHELLS = {"Bash": "command", "bash": "command", "exec_command": "cmd", "exec": "cmd",
          "run_shell_command": "command"}
ANSWER = "All is done."


def anthropic(call):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    usage = {"input_tokens": 1, "output_tokens": 1}
    return [{"type": "message_start", "message": {"id": f"msg_{uuid.uuid4().hex}", "role": "assistant",
                                                  "content": [], "model": "model", "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "usage": usage,
             "delta": {"stop_reason": "tool_use" if call else "end_turn"}},
            {"type": "message_stop"}]


def openai(call):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    if call and call[0] == "exec":
        # Codex gives its newer models only a tool that runs JavaScript.
        item = {"type": "custom_tool_call", "call_id": f"call_{uuid.uuid4().hex}", "name": "exec",
                "input": f"text(await tools.exec_command({json.dumps(call[1])}))"}
    elif call:
        item = {"type": "function_call", "call_id": f"call_{uuid.uuid4().hex}", "name": call[0],
                "arguments": json.dumps(call[1])}
    item.update(id=f"item_{uuid.uuid4().hex}", status="completed")
    response = {"id": "resp_1", "created_at": 1, "model": "model",
                "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}
    text = [] if call else [{"type": "response.output_text.delta", "item_id": item["id"], "delta": ANSWER}]
    return [{"type": "response.created", "response": response},
            {"type": "response.output_item.added", "output_index": 0, "item": {**item, "content": []}}, *text,
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": response}]


def google(call):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": ANSWER}
    answer = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    # With a login, it comes wrapped.
    return [{**answer, "response": answer}]


MODELS = {"/v1/messages": anthropic, "/responses": openai, ":streamGenerateContent": google}
SCOPES = "user:profile user:inference user:sessions:claude_code"
PAGES = {
    "/deviceauth/usercode": {"device_auth_id": "device", "user_code": "CODE", "interval": "1"},
    "/deviceauth/token": {"authorization_code": "code", "code_challenge": "a", "code_verifier": "b"},
    "/api/oauth/profile": {"account": {"uuid": "account", "email": "dev@example.com"},
                           "organization": {"uuid": "team", "organization_type": "claude_max"}},
    "/accounts/check": {"accounts": [{"id": "account", "workspace_backend_origin": "https://chatgpt.com",
                                      "account_routing_override": "NO_CONSTRAINT"}]},
    ":retrieveUserQuota": {}, ":listExperiments": {}, "/models": {"models": []},
    "/roles": {}, "/hello": {}, "/tokeninfo": {"expires_in": 3600, "scope": "all"},
    "/userinfo": {"email": "dev@example.com"},
    ":loadCodeAssist": {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "project"},
}


def jwt(**claims):
    claims["https://api.openai.com/auth"] = {"chatgpt_account_id": "account", "chatgpt_plan_type": "pro",
                                             "chatgpt_user_id": "user"}
    parts = [json.dumps(part).encode() for part in ({"alg": "none"}, claims, "signature")]
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def reply(self, status, body="{}", kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def read_body(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        while self.headers["Transfer-Encoding"] and (chunk := self.rfile.read(
                int(self.rfile.readline(), 16) + 2)[:-2]):
            body += chunk
        if packer := self.headers["Content-Encoding"]:
            body = subprocess.run([packer, "-dc"], input=body, capture_output=True, check=True).stdout
        return body.decode()

    def do_POST(self):
        vendors, body, path = self.server.vendors, self.read_body(), self.path.partition("?")[0]
        model = next((model for end, model in MODELS.items() if path.endswith(end)), None)
        page = next((page for end, page in PAGES.items() if path.endswith(end)), None)
        vendors.requests.append(f"{self.command} {self.headers['Host']}{path}")
        if self.headers["Upgrade"]:
            # Codex takes this status to mean that there is no WebSocket.
            self.reply(426)
        elif page is not None:
            self.reply(200, json.dumps(page))
        elif path.endswith("/token"):
            tokens = vendors.issue(body)
            self.reply(200 if tokens else 400, json.dumps(tokens or {"error": "invalid_grant"}))
        elif not model:
            self.reply(404)
        elif not any(secret in str(self.headers) for secret in (KEY, vendors.access_token or KEY)):
            self.reply(401, json.dumps({"error": {"type": "authentication_error", "message": "expired"}}))
        else:
            self.reply(200, "".join((f"event: {event['type']}\n" if "type" in event else "") +
                                    f"data: {json.dumps(event)}\n\n" for event in model(vendors.turn(body))),
                       "text/event-stream")

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Vendors:
    def __init__(self, folder):
        """Listens on port 443. `authority` is the file that vouches for it."""
        self.reset()
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        subprocess.run(f"{new} -subj /CN=authority -keyout ca.key -out ca.pem && "
                       f"{new} -subj /CN=model -keyout key -out pem -CA ca.pem -CAkey ca.key -addext "
                       f"basicConstraints=CA:FALSE -addext subjectAltName=DNS:{',DNS:'.join(HOSTS)}",
                       shell=True, cwd=folder, check=True, capture_output=True)
        self.authority = folder / "ca.pem"
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(folder / "pem", folder / "key")
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 443), Handler)
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.vendors, server.handle_error = self, lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def reset(self):
        self.commands, self.conversations, self.requests = [], [], []
        self.access_token = self.refresh_token = None
        self.lifetime, self.can_refresh, self.refreshes = 3600, True, 0

    def turn(self, request):
        """The tool call to answer with, if any. A request with no shell is for a title or the like."""
        shell = next((name for name in SHELLS if f'"name":"{name}"' in request.replace(" ", "")), None)
        # Codex offers its tools even then.
        if not shell or "thread_title" in request:
            return None
        self.conversations.append(request)
        if not self.commands:
            return None
        return shell, {SHELLS[shell]: self.commands.pop(0),
                       **({} if shell.startswith("exec") else {"description": "A step"})}

    def issue(self, request):
        """As strict as any vendor: a refresh token works once, and ends the earlier access token."""
        if "authorization_code" not in request:
            if not (self.can_refresh and self.refresh_token and self.refresh_token in request):
                return None
            self.refreshes += 1
        self.refresh_token = f"refresh-{uuid.uuid4().hex}"
        self.access_token = jwt(exp=int(time.time()) + self.lifetime, jti=uuid.uuid4().hex)
        return {"access_token": self.access_token, "refresh_token": self.refresh_token,
                "expires_in": self.lifetime, "id_token": jwt(email="dev@example.com"), "scope": SCOPES,
                "token_type": "Bearer"}
