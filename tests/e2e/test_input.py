"""Standard input from a pipe or a socket: the task gets all of it, and consumes only what it reads."""

import hashlib
import os
import random
import socket

import pytest

from harness import WAIT


@pytest.fixture(params=["pipe", "socket"])
def channel(request):
    """The end to read, and the end to write."""
    ends = os.pipe() if request.param == "pipe" else [end.detach() for end in socket.socketpair()]
    with open(ends[0], "rb", 0) as reader, open(ends[1], "wb", 0) as writer:
        yield reader, writer


def test_a_loop_over_a_pipe_sees_every_line(user):
    assert user.sh("seq 3 | while read n; do cordon run -- echo $n; done").split() == ["1", "2", "3"]


def test_each_reader_goes_on_where_the_last_one_stopped(user, channel):
    reader, writer = channel
    writer.write(b"a\nb\nc\nd\n")
    user.cordon("run", "-d", "--name", "t", "sleep", "100", stdin=reader)
    script = ["sh", "-c", "read line; echo $line"]
    assert user.cordon("run", "--in-place", *script, stdin=reader).stdout == "a\n"
    assert user.cordon("exec", "-i", "t", *script, stdin=reader).stdout == "b\n"
    assert user.cordon("exec", "t", *script, stdin=reader).stdout == "\n"
    writer.close()
    assert reader.read() == b"c\nd\n"


@pytest.mark.parametrize("step", [1000, 4096, 70000])
def test_a_long_input_is_divided_at_the_very_byte(ordinary, channel, step):
    reader, writer = channel
    data, share = random.Random(step).randbytes(3 << 20), 1234567
    source = ordinary.write(ordinary.folder / "data", "")
    source.write_bytes(data)
    ordinary.popen(["cat", source], stdout=writer)
    writer.close()
    result = ordinary.task(f"dd bs={step} count={share} iflag=count_bytes,fullblock | sha256sum",
                           "--in-place", stdin=reader)
    assert result.stdout.split()[0] == hashlib.sha256(data[:share]).hexdigest()
    assert reader.read() == data[share:]


def test_what_a_task_does_to_its_pipe_does_not_reach_the_callers(user, channel):
    reader, writer = channel
    writer.write(b"kept\n")
    result = user.python("""
import fcntl, os, select
select.select([0], [], [])
print(os.readlink("/proc/self/fd/0"))
fcntl.fcntl(0, fcntl.F_SETPIPE_SZ, 1 << 18)
os.write(os.open("/proc/self/fd/0", os.O_WRONLY), b"planted")
""", stdin=reader)
    assert result.stdout.startswith("pipe:")
    assert result.stdout.strip() != os.readlink(f"/proc/self/fd/{reader.fileno()}")
    writer.close()
    assert reader.read() == b"kept\n"


def test_a_second_reader_at_the_same_time_makes_no_input_vanish(ordinary, channel):
    reader, writer = channel
    writer.write(b"first\n")
    process = ordinary.start("/usr/bin/python3 -c 'import select; select.select([0], [], [])'; echo ready; "
                             "until [ -e go ]; do sleep 0.01; done; cat", "--in-place", stdin=reader)
    assert reader.read(6) == b"first\n"
    writer.write(b"second\nthird\n")
    writer.close()
    ordinary.write(ordinary.repo / "go", "")
    assert process.communicate(timeout=WAIT)[0] == "first\nsecond\nthird\n"
