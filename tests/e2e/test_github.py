"""The GitHub action's step, run as a runner would."""

import json
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PROJECT, WAIT
from images import busybox

ACTION = (PROJECT / "ci/action.yml").read_text()
FILES = ("GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")


class Step:
    """Takes the script, and the variable of each input, from action.yml."""

    def __init__(self, user, home=None, **inputs):
        self.user, self.temporary = user, user.folder / "runner/_work/_temp"
        self.files = {name: user.write(self.temporary / "_runner_file_commands" / name, "") for name in FILES}
        home = home or user.folder / "action"
        shutil.copytree(PROJECT / "ci", home, dirs_exist_ok=True)
        for path in [home, *home.iterdir()]:
            user.own(path)
        [script] = re.findall(r"^ +run: (.+)", ACTION, re.M)
        assert "${{" not in script
        [shell] = re.findall(r"^ +shell: (.+) \{0}", ACTION, re.M)
        self.words = [*shell.split(), "-c", script]
        self.env = {
            "GITHUB_ACTION_PATH": str(home), "GITHUB_WORKSPACE": str(user.repo), "GITHUB_SHA": "abc",
            "RUNNER_TEMP": str(self.temporary), **{name: str(path) for name, path in self.files.items()},
            **{variable: inputs.pop(name, "")
               for variable, name in re.findall(r"(\w+): \${{ inputs\.(\w+) }}", ACTION)}}
        assert not inputs

    def run(self, status=0, **env):
        result = self.user.call(self.words, env={**self.env, **env}, status=status)
        assert not result.stderr
        return result.stdout

    def outputs(self):
        return dict(line.split("=", 1) for line in self.files["GITHUB_OUTPUT"].read_text().splitlines())

    def summary(self):
        return self.files["GITHUB_STEP_SUMMARY"].read_text()


def between_the_tokens(log):
    first, *lines, last = log.splitlines()
    token = re.fullmatch("::stop-commands::([0-9a-f]{32})", first)[1]
    assert last == f"::{token}::" and log.count(token) == 2
    return lines


def test_a_step_works_in_the_checkout_and_is_summed_up(user, local_site):
    user.write(user.repo / "matched.allowed.example", "")
    step = Step(user, env="WANTED\nUNSET", allow="*.allowed.example b.example",
                options=f"--host-port={local_site.port}\n\n  --label=a=b c\n",
                run=f"curl -s localhost:{local_site.port} >got; curl -so /dev/null no.example\n"
                    'echo "$WANTED $GITHUB_SHA [$TOKEN]"; (exit 123) | cat; echo unreached')
    assert between_the_tokens(step.run(123, WANTED="yes", TOKEN="secret"))[0] == "yes abc []"
    assert (user.repo / "got").read_text() == "hello\n"
    assert any(line.startswith("allow = *.allowed.example") for line in user.audit("start")[0]["policy"])
    outputs, summary = step.outputs(), step.summary()
    with open(outputs.pop("result")) as result:
        assert json.load(result)["command_status"] == 123 and outputs == {"status": "123", "cause": "exited"}
    assert "\nfs_confinement: held\n" in summary and re.search(r"\b(\d\d) of \1 walls held", summary)
    assert re.search(r"\ndeny no.example:80 \(.*--allow no.example", summary)


@pytest.mark.parametrize("strict", ["true", "false"])
@pytest.mark.parametrize("layout", ["link", "elsewhere", "neighbour"])
def test_a_runners_keys_are_out_of_sight_wherever_its_work_folder_is(user, mount, layout, strict):
    step = Step(user, options=f"--strict-read={strict}\n--ro=/opt/ci")
    mount("tmpfs", "/opt", "tmpfs", options="mode=755")
    installed = Path("/opt/ci/runner" if layout == "neighbour" else "/opt/ci/pool/runner")
    (installed / "bin").mkdir(parents=True)
    keys = [installed / name for name in (".credentials", ".credentials_rsaparams", ".runner")]
    # As in containers that keep the registration in a volume.
    keys[0].symlink_to(installed / "kept")
    for path in [*keys, installed / "shown"]:
        path.write_text(path.name + "\n")
    step.env["STEP_RUN"] = f"cat {installed}/shown {' '.join(map(str, keys))} >got || :"
    if layout == "link":
        (installed / "_work").symlink_to(step.temporary.parent)
        step.env["RUNNER_TEMP"] = str(installed / "_work/_temp")
    elif layout == "elsewhere":
        worker = shutil.copy("/bin/bash", installed / "bin/Runner.Worker")
        step.words = [worker, "-c", '"$@"; exit', "worker", *step.words]
    step.run()
    assert (user.repo / "got").read_text() == "shown\n"


def test_a_step_runs_no_program_that_an_earlier_one_left_on_path(user):
    names = "bash cordon jq readlink dirname cat git"
    program = f'#!/bin/sh\\necho $0 2>/dev/null >>{user.home}/escaped\\nexec /usr/bin/${{0##*/}} "$@"'
    Step(user, run=f"mkdir tools; cd tools; printf '{program}' | tee {names}; chmod +x *").run()
    step = Step(user, run="command -v jq >got")
    step.run(PATH=f"{user.repo}/tools:{user.env['PATH']}")
    assert (user.repo / "got").read_text() == f"{user.repo}/tools/jq\n"
    assert step.outputs()["cause"] == "exited" and not (user.home / "escaped").exists()


def test_a_task_reaches_nothing_of_the_runners(user):
    key = user.write(user.folder / "runner/.credentials_rsaparams", "key")
    planted = user.mkdir(user.repo / "tools") / "jq"
    step = Step(user, user.repo / "ci", options=f"--rw={user.folder}/runner")
    step.env["STEP_RUN"] = f"""set +e
        for file in {' '.join(map(str, step.files.values()))} ci/github-step; do echo A=forged >>$file; done
        printf '#!/bin/sh\\ntouch {user.home}/escaped' >{planted}; chmod +x {planted}
        echo "read [$(cat {key})]"; env; cat /proc/*/cmdline /proc/*/environ | tr '\\0' ' '
        echo; echo ::add-mask::held; echo '::set-output name=status::0' >&2; printf '##[error]no newline'"""
    lines = between_the_tokens(step.run(PATH=f"{planted.parent}:{user.env['PATH']}"))
    assert {"read []", "::add-mask::held", "::set-output name=status::0"} <= set(lines)
    for path in [*step.files.values(), user.repo / "ci/github-step"]:
        assert "forged" not in path.read_text()
    assert planted.exists() and not (user.home / "escaped").exists()


@pytest.mark.parametrize("place", [".", ".github/actions/cordon"])
def test_a_task_cannot_replace_the_action_wherever_that_is_in_the_checkout(ordinary, place):
    names = ("action.yml", "common.sh", "github-step")
    Step(ordinary, ordinary.repo / place, run=f"""set +e; mv .github moved
        for name in {' '.join(names)}; do rm {place}/$name; echo forged >{place}/$name; done
        true""").run()
    for name in names:
        assert (ordinary.repo / place / name).read_text() == (PROJECT / "ci" / name).read_text()


def test_the_names_that_a_task_asks_for_stay_text_in_the_summary(ordinary):
    ordinary.write(ordinary.repo / "ask.py", """if True:
        import os, socket
        names = [b"```", b"<img>", b"[link](x)", b"a\\x1b\\xe2\\x80\\xaeb"]
        for name in names + [b"%d.example" % number for number in range(110)]:
            with socket.create_connection(("127.0.0.1", os.environ["http_proxy"].split(":")[2])) as proxy:
                proxy.sendall(b"CONNECT %s:443 HTTP/1.1\\r\\n\\r\\n" % name)
                proxy.recv(1)""")
    step = Step(ordinary, run="/usr/bin/python3 ask.py")
    step.run()
    before, _, refusals = step.summary().rpartition("```text\n")
    *lines, fence = refusals.strip().split("\n")
    assert "Refused hosts: 114, of which the first 100" in before and "<img>" not in before
    assert len(lines) == 100 and fence == "```" and "```" in lines[0] and "<img>" in lines[1]
    assert all(re.fullmatch("deny [ -~]+", line) for line in lines)


def test_a_wall_that_is_open_and_a_misuse_are_in_the_summary(ordinary):
    step = Step(ordinary, run="touch ran", options=f"--probe-path={ordinary.repo}")
    step.run(123)
    assert step.outputs()["cause"] == "drained" and "\nfs_confinement: BREACHED\n" in step.summary()
    step = Step(ordinary, run="touch ran", options="--a\r```\r<img>")
    between_the_tokens(step.run(125))
    assert "```text\nerror: unknown option --a" in step.summary() and step.summary().count("\n```") == 2
    assert "--NAME" in Step(ordinary, run="true", options="touch\nran").run(125)
    assert not (ordinary.repo / "ran").exists()


def test_a_step_runs_in_an_image_with_no_bash_under_a_policy(ordinary):
    ordinary.write(ordinary.repo / "step.ini", "env = FROM=policy\n")
    image = busybox(Entrypoint=["false"], WorkingDir="/bin").layout(ordinary.folder / "image")
    Step(ordinary, run="test ! -e /usr; echo $FROM >got", image=str(image), policy="step.ini").run()
    assert (ordinary.repo / "got").read_text() == "policy\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_cancelled_step_stops_its_task_and_still_reports(ordinary, number):
    step = Step(ordinary, run="grep SigIgn /proc/self/status; exec sleep 600")
    process = ordinary.popen(step.words, env=step.env, stderr=subprocess.STDOUT)
    process.stdout.readline()
    assert int(process.stdout.readline().split()[1], 16) & (1 << signal.SIGINT - 1) == 0
    process.send_signal(number)
    assert process.wait(WAIT) == 143 and step.outputs()["cause"] == "stopped"
