"""A real Slurm of two nodes, within the tests' namespaces. Each node has a PID namespace of its own."""

import contextlib
import re
import shutil
import socket
import subprocess
from pathlib import Path

import isolation
from harness import PROJECT, descendants, is_alive, wait_until

NODES = ["n1", "n2"]
HOME = Path("/run/slurm")
SETTINGS = f"""
ClusterName=test
SlurmctldHost={socket.gethostname().split(".")[0]}(127.0.0.1)
SlurmUser=root
StateSaveLocation={HOME}/controller
SlurmdSpoolDir={HOME}/%n
SlurmctldPidFile={HOME}/controller.pid
SlurmdPidFile={HOME}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MessageTimeout=5
MailProg=/bin/true
TaskProlog={HOME}/prolog
HealthCheckProgram={{recipes}}/slurm-health-check
HealthCheckInterval=2
NodeName=n1 NodeAddr=127.0.0.1 Port=7001 CPUs=1
NodeName=n2 NodeAddr=127.0.0.1 Port=7002 CPUs=1
PartitionName=main Nodes=n1,n2 Default=YES
PartitionName=second Nodes=n2
"""
# Gives each job the orders for cordon-sabotaged that stand for its node.
PROLOG = f"""#!/bin/sh
echo "export SABOTAGE=$(cat {HOME}/$SLURMD_NODENAME.sabotage)"
"""


class Cluster:
    def __init__(self, scratch, uid):
        self.env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
        self.daemons = {}
        self.recipes = scratch / "share/cordon/recipes"
        shutil.copytree(PROJECT / "packaging/recipes", self.recipes)
        (HOME / "controller").mkdir(parents=True)
        self.set_scene(uid)
        Path("/etc/slurm/slurm.conf").write_text(SETTINGS.format(recipes=self.recipes))
        Path("/etc/slurm/cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (HOME / "prolog").write_text(PROLOG)
        (HOME / "prolog").chmod(0o755)
        Path("/run/munge").mkdir()
        self.call("mungekey", "--create", "--keyfile", HOME / "key")

    def set_scene(self, uid):
        isolation.mount("tmpfs", "/sys/fs/cgroup", "tmpfs")
        # With no address but 127.0.0.1, getaddrinfo finds none for Slurm.
        isolation.ip("address add 127.0.0.2/8 dev lo")
        # What follows changes /etc for this mount namespace alone.
        for layer in ("upper", "work"):
            (HOME / layer).mkdir()
        isolation.mount("overlay", "/etc", "overlay",
                        options=f"lowerdir=/etc,upperdir={HOME}/upper,workdir={HOME}/work")
        Path("/etc/cordon").mkdir(exist_ok=True)
        for name, line in {"passwd": f"ordinary:x:{uid}:{uid}::/nonexistent:/bin/sh",
                           "group": f"ordinary:x:{uid}:", "hosts": "127.0.0.1 n1 n2"}.items():
            with open(f"/etc/{name}", "a") as file:
                print(line, file=file)

    def call(self, *words):
        return subprocess.run(words, env=self.env, text=True, stdout=subprocess.PIPE, check=True).stdout

    def start(self, name, *words):
        with open(HOME / f"{name}.log", "a") as log:
            self.daemons[name] = subprocess.Popen(
                ["unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c", '"$@" & wait', "-", *words],
                env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/")

    def cut_power(self, name):
        """Kills every process of a daemon's PID namespace at once."""
        daemon = self.daemons.pop(name)
        doomed = descendants(daemon.pid)
        daemon.kill()
        daemon.wait()
        wait_until(lambda: not any(map(is_alive, doomed)), f"{name} is dead")

    def is_probing(self, node):
        """Whether it has a process 2 in a PID namespace below its own that has not become a command."""
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return any(re.search(r"Name:\tcordon.*NSpid:(\t\d+){2,}\t2\n.*Seccomp:\t2",
                                 Path(f"/proc/{pid}/status").read_text(), re.DOTALL)
                       for pid in descendants(self.daemons[node].pid))

    def states(self):
        return dict(line.split() for line in self.call("sinfo", "-hN", "-o%N %T").splitlines())

    def queue(self):
        return sorted(self.call("squeue", "-hr", "-o%t").split())

    def sabotage(self, node, orders):
        (HOME / f"{node}.sabotage").write_text(orders)

    def watch_over(self, *lines):
        Path("/etc/cordon/slurm-accounts").write_text("\n".join(lines))

    def bring_up(self):
        """Whatever the last test left, both nodes are then idle and sound."""
        self.watch_over()
        if "munge" not in self.daemons:
            self.start("munge", "munged", "--foreground", "--force", f"--key-file={HOME}/key",
                       f"--seed-file={HOME}/seed")
            wait_until(Path("/run/munge/munge.socket.2").exists, "munged listens")
        if "controller" not in self.daemons:
            self.start("controller", "slurmctld", "-D")
        for node in NODES:
            self.sabotage(node, "")
            if node not in self.daemons:
                self.start(node, "slurmd", "-D", "-c", "-N", node)
        wait_until(self.revive, "both nodes are idle")

    def revive(self):
        states = self.states()
        for node, state in states.items():
            if state in ("drained", "down"):
                self.call("scontrol", "update", f"NodeName={node}", "State=RESUME")
        return set(states.values()) == {"idle"}

    def shut_down(self):
        for name in list(self.daemons):
            self.cut_power(name)
        isolation.unmount("/etc")
