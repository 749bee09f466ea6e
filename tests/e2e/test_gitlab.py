"""The GitLab executor, driven as GitLab Runner drives a custom executor."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from harness import PROJECT, WAIT, descendants, is_alive, wait_until
from images import busybox, file

# Not the runner's present 1 and 2, which a driver is told not to rely on.
BUILD_FAILURE, SYSTEM_FAILURE = 41, 42


class Job:
    def __init__(self, user, *options, number=7, project=3, protected=False, services=None, **variables):
        self.user, self.options = user, options
        self.driver = user.folder / "ci/gitlab-executor"
        if not self.driver.exists():
            shutil.copytree(PROJECT / "ci", self.driver.parent)
            user.write(user.folder / "policy.ini", "")
        self.temporary = user.mkdir(user.folder / f"tmp/custom-executor{number}")
        self.code_file = self.temporary / "build_exit_code"
        response = user.write(self.temporary / "response.json", json.dumps({
            "id": number, "token": "job-token", "job_info": {"project_id": project}, "services": services,
            "git_info": {"ref": f"ref{number}", "ref_type": "branch", "protected": protected}}), 0o600)
        self.env = {"BUILD_FAILURE_EXIT_CODE": str(BUILD_FAILURE), "TMPDIR": str(self.temporary),
                    "SYSTEM_FAILURE_EXIT_CODE": str(SYSTEM_FAILURE), "JOB_RESPONSE_FILE": str(response),
                    "BUILD_EXIT_CODE_FILE": str(self.code_file),
                    **{f"CUSTOM_ENV_{name}": value for name, value in variables.items()}}

    def call(self, *words, status=0):
        return self.user.call([self.driver, *words], cwd=self.temporary, env=self.env, status=status)

    def config(self, status=0):
        return self.call("config", "--policy", self.user.folder / "policy.ini",
                         "--folder", self.user.folder / "work", *self.options, status=status)

    def begin(self, status=0):
        self.settings = json.loads(self.config().stdout)
        self.env.update(self.settings["job_env"])
        self.call("prepare", status=status)
        return self

    def script(self, text):
        return self.user.write(self.temporary / "script/script.", f"set -e\n: | (\n{text}\n)\n", 0o700)

    def run(self, stage, text, status=0):
        return self.call("run", self.script(text), stage, status=status)

    def start(self, text):
        process = self.user.popen([self.driver, "run", self.script(text), "step_script"], env=self.env,
                                  cwd=self.temporary, start_new_session=True, stderr=subprocess.STDOUT)
        assert process.stdout.readline() == "ready\n"
        return process

    def clean_up(self):
        self.call("cleanup")
        assert not any(self.user.folder.glob("work/jobs/*")) and not self.user.folders()


def test_a_job_goes_through_its_stages_and_each_is_confined(user, local_site):
    user.git("update-server-info")
    local_site.pages.update({f"/{path.relative_to(user.repo)}": path.read_bytes()
                             for path in (user.repo / ".git").rglob("*") if path.is_file()})
    local_site.pages["/.git/objects/info/alternates"] = b""
    job = Job(user, EXECUTOR_POLICY="/dev/null", CORDON_STATE_DIR="/tmp", CI_JOB_ID="../..")
    user.write(user.folder / "policy.ini", f"host-port = {local_site.port}\nstrict-read = false\n")
    builds = job.begin().settings["builds_dir"]
    job.run("get_sources", f"git clone -q http://localhost:{local_site.port}/.git {builds}/project\n"
            f"if touch {user.repo}/file; then exit 1; fi")
    job.run("step_script", f"cd {builds}/project; echo 'rw = {user.repo}' | tee cordon.ini >../cordon.ini\n"
            f"cp file built; ln -s {user.repo} link; mkdir -p shut/in; chmod 0 shut")
    seen = job.run("after_script", f"cat {builds}/project/built; env | grep -e CUSTOM -e EXECUTOR || :\n"
                   f"find {user.folder}/work {user.folder}/tmp -mindepth 1; test ! -w {user.repo}")
    assert seen.stdout == "one\n"
    assert [record["task"][:9] for record in user.audit("sandbox_probe")] == ["gitlab-7-"] * 4
    job.clean_up()
    assert (user.repo / "file").exists()


@pytest.mark.parametrize("words, variables", [
    (["--config", "config.toml"], {}), ([], {"CONFIG_FILE": "config.toml"})])
def test_the_runners_token_is_out_of_sight_wherever_its_configuration_is(user, words, variables):
    installed = user.write(user.folder / "installed/config.toml", "token\n").parent
    user.write(installed / "shown", "shown\n")
    job = Job(user).begin()
    user.write(user.folder / "policy.ini", "ro = installed\n")
    script = job.script(f"cat {installed}/*")
    runner = user.write(user.folder / "gitlab-runner",
                        f"#!/bin/sh\n{job.driver} run {script} step_script; exit", 0o755)
    assert user.call([runner, "run", *words], cwd=installed, env={**job.env, **variables}).stdout == "shown\n"


def test_a_scripts_own_123_is_a_build_failure_and_a_drain_is_a_system_failure(ordinary):
    job = Job(ordinary).begin()
    job.run("step_script", "exit 123", status=BUILD_FAILURE)
    assert job.code_file.read_text() == "123"
    job.code_file.unlink()
    ordinary.write(ordinary.folder / "policy.ini", "rw = repo\nprobe-path = repo\n")
    assert "BREACHED" in job.run("after_script", "true", status=SYSTEM_FAILURE).stderr
    assert not job.code_file.exists()
    job.call("prepare", status=SYSTEM_FAILURE)
    job.call("run", "/missing", "step_script", status=SYSTEM_FAILURE)
    job.clean_up()


def test_a_cache_is_kept_from_other_projects_and_less_trusted_refs(ordinary):
    Job(ordinary, protected=True).begin().run("archive_cache", "echo kept >/cache/key")
    claims = {"CI_PROJECT_ID": "3", "CI_COMMIT_REF_PROTECTED": "true", "CI_COMMIT_REF_NAME": "ref7"}
    for number, facts in enumerate([{}, {"protected": True, "project": 4}, *[{"protected": None}] * 2]):
        Job(ordinary, number=number, **facts, **claims).begin().run("archive_cache", "mkdir /cache/key")
    later = Job(ordinary, number=8, protected=True).begin()
    assert later.run("restore_cache", "cat /cache/key").stdout == "kept\n"


def test_the_jobs_script_runs_in_its_image_and_the_runners_stages_do_not(user):
    image = busybox(files=[file("etc/motd", "image\n")], Entrypoint=["false"]).layout(user.folder / "image")
    user.cordon("image", "pull", "--as", "registry.example/team/app:1", image)
    more = user.write(user.folder / "image.ini", "writable-root = true\nuser = 0\n")
    job = Job(user, "--allow-image", "registry.example/team/*", "--image-policy", more,
              CI_JOB_IMAGE="registry.example/team/app:1").begin()
    job.run("get_sources", "git --version >/builds/source")
    result = job.run("build_script", "cat /etc/motd; touch /new; id -u; head -c 3 /builds/source")
    assert result.stdout == "image\n0\ngit"
    job.clean_up()


def test_a_job_gets_only_the_images_that_the_runner_allows_and_no_services(ordinary):
    for name in ("alpine", "debian:5000/x", "/etc", "debian:1\n--rw=/etc"):
        job = Job(ordinary, "--allow-image", "debian:*", "--allow-image", "*/etc", CI_JOB_IMAGE=name)
        assert "image" in job.config(status=BUILD_FAILURE).stderr
    assert "services" in Job(ordinary, services=[{"name": "redis"}]).config(status=BUILD_FAILURE).stderr
    job.clean_up()
    archive = busybox().oci_archive(ordinary.folder / "private.tar")
    pattern = "*" + "/*" * str(archive).count("/")
    Job(ordinary, "--allow-image", pattern, CI_JOB_IMAGE=f"oci-archive:{archive}").begin(SYSTEM_FAILURE)
    assert not ordinary.audit("start")


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_cancelled_job_gets_sigterm(ordinary, send):
    job = Job(ordinary).begin()
    process = job.start("echo ready; sleep 600")
    send(process.pid, signal.SIGTERM)
    assert process.wait(WAIT) == BUILD_FAILURE and ordinary.audit("exit")[-1]["cause"] == "stopped"
    assert (job.code_file.read_text(), process.stdout.read()) == ("143", "")
    job.clean_up()


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_after_sigkill_the_cleanup_leaves_nothing(ordinary, send):
    job = Job(ordinary).begin()
    process = job.start("trap '' TERM; echo ready; while :; do mkdir -p /builds/$RANDOM; sleep 0.01; done")
    family = descendants(process.pid)
    send(process.pid, signal.SIGKILL)
    process.wait(WAIT)
    job.clean_up()
    wait_until(lambda: not any(map(is_alive, family)), "every process has ended")
