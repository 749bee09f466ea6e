"""A user with a home, a state folder and a repository, who runs the real cordon."""

import ctypes
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import jsonschema

PROJECT = Path(__file__).resolve().parents[2]
SCHEMA = jsonschema.Draft7Validator(json.loads((PROJECT / "docs/audit.schema.json").read_text()))
# For each kind of record, the schema without the rules for other kinds, which are most of its time.
SCHEMAS = {rule["if"]["properties"]["kind"]["const"]: SCHEMA.evolve(schema={**SCHEMA.schema, "allOf": [rule]})
           for rule in SCHEMA.schema["allOf"]}
WAIT = 60
LANDLOCK = ctypes.CDLL(None).syscall(444, None, 0, 1)
# What a crash in one of cordon's processes looks like from outside.
SIGNS_OF_A_CRASH = ("Sanitizer", "runtime error:", "the proxy has ended", "the broker has ended")
# For tests of what must hold even where the task sees the rest of the host.
WIDE = "--strict-read=false"
# In front of a script, so that its programs know of no proxy.
UNPROXIED = "unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY; "


def wait_until(condition, what):
    deadline = time.monotonic() + WAIT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.01)
    return result


def process_fields(pid):
    """The fields of /proc/PID/stat behind the name, or None if there is no such process."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None


def is_alive(pid):
    fields = process_fields(pid)
    return bool(fields) and fields[0] not in (b"Z", b"X")


def descendants(pid):
    parents = {int(name): process_fields(name) for name in os.listdir("/proc") if name.isdigit()}
    found = [pid]
    for ancestor in found:
        found += [child for child, fields in parents.items()
                  if fields and int(fields[1]) == ancestor]
    return found[1:]


def is_watcher(pid):
    return Path(f"/proc/{pid}/comm").read_text() == "cordon-covers\n"


def proxy_of(process):
    """The one other process below a supervisor that is in our PID namespace, until there is a resolver."""
    [proxy] = [pid for pid in descendants(process.pid)
               if f"NSpid:\t{pid}\n" in Path(f"/proc/{pid}/status").read_text() and not is_watcher(pid)]
    return proxy


def snapshot(folder):
    """Every name below a folder, with the contents of each file."""
    return {str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
            for path in Path(folder).rglob("*")}


class User:
    def __init__(self, folder, uid, programs):
        self.folder, self.uid, self.programs = folder, uid, programs
        self.is_root = uid == 0
        self.started = []
        self.log_is_damaged = False
        self.own(folder)
        self.home = self.mkdir(folder / "home")
        self.repo = self.mkdir(folder / "repo")
        self.state = folder / "state"
        self.env = {
            "PATH": os.pathsep.join([str(programs), "/usr/local/bin", "/usr/bin", "/bin"]),
            "HOME": str(self.home), "CORDON_STATE_DIR": str(self.state), "LANG": "C.UTF-8",
        }
        self.write(self.home / ".gitconfig", "[user]\nname = Test User\nemail = user@example.com\n"
                   "[init]\ndefaultBranch = main\n")
        self.sh("git init -q && echo one >file && mkdir sub && echo two >sub/file && "
                "git add . && git commit -qm start")

    def own(self, path):
        if self.uid != os.geteuid():
            os.chown(path, self.uid, self.uid, follow_symlinks=False)
        return path

    def mkdir(self, path):
        if not path.exists():
            self.mkdir(path.parent)
            path.mkdir()
            self.own(path)
        return path

    def write(self, path, text, mode=0o644):
        self.mkdir(path.parent)
        path.write_text(text)
        path.chmod(mode)
        return self.own(path)

    def popen(self, words, cwd=None, env=None, **options):
        if self.uid != os.geteuid():
            options.update(user=self.uid, group=self.uid, extra_groups=[])
        streams = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        process = subprocess.Popen(
            [str(word) for word in words], cwd=cwd or self.repo, env={**self.env, **(env or {})},
            text=True, errors="surrogateescape", **{**streams, **options})
        self.started.append(process)
        return process

    def call(self, words, status=0, feed=None, wait=WAIT, **options):
        """Runs a program as this user and checks its status, unless that is None."""
        if feed is not None:
            options["stdin"] = subprocess.PIPE
        process = self.popen(words, **options)
        stdout, stderr = process.communicate(feed, timeout=wait)
        assert not any(sign in (stderr or "") for sign in SIGNS_OF_A_CRASH), stderr
        assert status in (None, process.returncode), f"{process.returncode}: {stdout}\n{stderr}"
        return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)

    def sh(self, script, **options):
        """A script on the host. Returns its output."""
        return self.call(["sh", "-ec", script], **options).stdout.strip()

    def git(self, *words, **options):
        return self.call(["git", *words], **options).stdout.strip()

    def cordon(self, *words, **options):
        return self.call(["cordon", *words], **options)

    def task(self, script, *flags, **options):
        """A script as a task, stopping at its first failure."""
        return self.cordon("run", *flags, "--", "sh", "-ec", script, **options)

    def python(self, program, *flags, **options):
        return self.cordon("run", "--in-place", *flags, "--", "/usr/bin/python3", "-c", program,
                           **options)

    def start(self, script, *flags, **options):
        """Starts a task, and returns once its script has printed "ready"."""
        process = self.popen(["cordon", "run", *flags, "--", "sh", "-c", script],
                             **{"stdin": subprocess.PIPE, **options})
        assert process.stdout.readline() == "ready\n", process.communicate(timeout=WAIT)
        return process

    def audit(self, kind):
        log = self.state / "audit.jsonl"
        lines = log.read_text(encoding="ascii").splitlines() if log.exists() else []
        return [record for record in map(json.loads, lines) if record["kind"] == kind]

    def decisions(self):
        return [(line["host"], line["port"], line["decision"], line["reason"])
                for line in self.audit("egress")]

    def ps(self, *flags):
        return {task["name"]: task for task in json.loads(self.cordon("ps", "--json", *flags).stdout)}

    def folders(self):
        return sorted(path.name for path in self.state.glob("tasks/*"))

    def refs(self):
        return self.git("for-each-ref", "--format=%(refname)").split()

    def end_processes(self):
        for process in self.started:
            if process.poll() is None:
                process.send_signal(signal.SIGKILL)
            with process:
                pass
        if any(self.state.glob("tasks/*/output.*")):
            detached = [name for name, task in self.ps().items() if task["pid"]]
            self.cordon("kill", *detached, status=None)

    def check_log(self):
        """After every test: whatever it made cordon log fits the schema, and the chain is whole."""
        log = self.state / "audit.jsonl"
        if log.is_file() and not self.log_is_damaged:
            lines = log.read_text().split("\n")[:-1]
            for record in map(json.loads, lines if len(lines) < 60 else lines[:30] + lines[-30:]):
                SCHEMAS[record["kind"]].validate(record)
            self.cordon("audit", "verify", cwd="/")
