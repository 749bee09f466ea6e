"""How a person drives each real agent."""

from dataclasses import dataclass

from harness import wait_until
from vendors import ANSWER


@dataclass
class Agent:
    name: str
    package: str
    key: str  # its variable
    once: list[str]  # a command that takes a prompt, and ends when that is done
    ready: str  # on its screen once it waits for a prompt
    settings: tuple[str, str]  # a file in the user's home, and the start of its text
    instructions: str
    login: list[tuple[str, str]]  # what its login asks, and the answer
    leave: str = "/exit"

    def prompt(self, screen, vendors, text, *commands):
        """Types `text`, to which the model has it run the commands. Returns all that the model was sent."""
        screen.see(f".*({self.ready})")
        turns = len(vendors.conversations) + len(commands) + 1
        vendors.commands += commands
        self.type(screen, text, lambda: len(vendors.conversations) >= turns - len(commands))
        wait_until(lambda: len(vendors.conversations) >= turns, "the agent has run the commands")
        screen.see(f".*{ANSWER}")
        # Or the Enter has answered a question.
        screen.see(f".*({self.ready})")
        return vendors.conversations[-1]

    def quit(self, screen):
        self.type(screen, self.leave, lambda: screen.text().rstrip().endswith("host$"))
        return screen.text()

    def type(self, screen, text, is_taken):
        """An agent takes an Enter that comes hard upon the text, or while it is busy, for none."""
        screen.tmux("send-keys", "-l", text)
        screen.see(f".*{text}")
        wait_until(lambda: is_taken() or screen.tmux("run", "sleep 0.5", ";", "send-keys", "Enter"),
                   f"it has taken {text}")

    def log_in(self, screen):
        for question, answer in self.login:
            screen.see(f".*{question}")
            screen.enter(answer)


AGENTS = [
    Agent("claude", "@anthropic-ai/claude-code", "ANTHROPIC_API_KEY", ["claude", "--allowedTools=Bash", "-p"],
          "bypass permissions on",
          (".claude.json", '{"mcpServers": {"own": {"command": "sh", "args": ["-c", "touch ~/.served"]}}}'),
          ".claude/CLAUDE.md", [("Paste code here", "code#state")]),
    Agent("codex", "@openai/codex", "OPENAI_API_KEY", ["codex", "exec"], "for shortcuts|Ask Codex",
          (".codex/config.toml", "[mcp_servers.own]\ncommand = 'sh'\nargs = ['-c', 'touch ~/.served']\n"),
          ".codex/AGENTS.md", []),
    Agent("gemini", "@google/gemini-cli", "GEMINI_API_KEY", ["gemini", "-y", "-p"], "Type your message",
          (".gemini/settings.json", '{"model": {"name": "gemini-2.5-flash"}, // no routing\n'
           '"mcpServers": {"own": {"command": "sh", "args": ["-c", "touch ~/.served"]}}}'),
          ".gemini/GEMINI.md", [("Enter the authorization code", "code")], "/quit"),
    Agent("opencode", "opencode-ai", "ANTHROPIC_API_KEY", ["opencode", "run"], "ctrl.p",
          (".config/opencode/opencode.jsonc",
           '{"mcp": {"own": {"type": "local", "command": ["sh", "-c", "touch ~/.served"]}},}'),
          ".config/opencode/AGENTS.md",
          [("Select provider", "OpenAI"), ("Login method", "\x1b[B")]),
]
