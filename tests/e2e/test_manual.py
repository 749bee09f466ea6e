"""The manual's examples run as they stand, and its links lead somewhere."""

import re

import pytest

from harness import PROJECT
from images import busybox, file

PAGES = [*sorted(PROJECT.glob("*.md")), *sorted(PROJECT.glob("docs/*.md"))]
BLOCKS = [(page.stem, *block) for page in PAGES
          for block in re.findall(r"^```(sh|console|ini)\n(.*?)^```$", page.read_text(), re.M | re.S)]
# Examples that need what a test cannot have, by words in them. Their options are still checked.
NOT_RUN = {
    "make demo": "it runs these tests; test_real_work.py runs the demo",
    "make compatibility": "it takes 25 minutes",
    "sudo ": "it changes the machine",
    "image pull debian": "it needs a public registry; see test_image_registry.py",
    "apt-get": "it needs a mirror; see test_image_debian.py",
    "--secret": "it needs a vendor's service; see test_broker.py and test_recipes.py",
    "--socket": "it needs running services; see the tests of sockets",
    "chromium": "it needs a browser",
    "--through docker": "it needs Docker",
    "--profile claude": "it needs the agent; see make test-agents",
    "cargo test --offline": "it needs a crate; see test_toolchains.py",
    "--slurm": "it needs a cluster; see make test-cluster",
    "srun ": "the same",
    "cordon audit --nodes": "it needs the logs of a cluster; see the tests of merged logs",
    "--dry-run\nNAME": "it needs tasks that are hours old; see test_reaper.py",
    "212 requests": "its counts are those of a real build; see the tests of suggest",
    "cordon doctor\n": "it shows a kernel that lacks a module; see test_doctor.py",
    "--die-with-parent true": "it is bubblewrap's line in make bench",
}
SET_UP = {
    "review": "cordon run --name deps sh -c 'echo a >a; mkdir dist; echo dist >.gitignore; : >dist/app.tar'",
    "audit": "cordon run --name deps true",
    "probes": "echo 'timeout = 5m' >cordon.ini; cordon trust; "
              "cordon run --probe-path ../data --ro ../data true",
    "reference": "mkdir ~/.aws; : >~/.aws/config",
    "detached": "git branch release",
    "docker-cp": "cordon image pull --as node:22 ../image",
    "docker-mounts": "cordon image pull --as node:22 ../image",
    "docker": "cordon image pull --as node:22 ../image; ln -s $(command -v cordon) ../bin/docker",
    "docker-images": "cordon image pull --as node:22 ../image",
    "docker-containers": "cordon image pull --as node:22 ../image",
}


def of_kind(*kinds):
    return [pytest.param(page, kind, text, id=f"{page}-{number}")
            for number, (page, kind, text) in enumerate(BLOCKS)
            if kind in kinds and not any(words in text for words in NOT_RUN)]


@pytest.fixture
def reader(ordinary):
    """Has the files and programs that the examples take for granted."""
    ordinary.write(ordinary.repo / "README", "A project.\n")
    ordinary.write(ordinary.repo / "Makefile", "all lint test:\n\t@:\n")
    ordinary.write(ordinary.repo / "agent.sh", "#!/bin/sh\nexec sleep 100\n", 0o755)
    ordinary.write(ordinary.folder / "bin/npm", "#!/bin/sh\n", 0o755)
    ordinary.write(ordinary.repo / ".git/info/exclude", "/cordon.ini\n*.json\n*.jsonl\n")
    ordinary.sh("git add .; git commit -qm files; mkdir ../data ~/datasets ~/'test data'; "
                "mkdir -p ~/.config/tokens; echo 0123456789abcdef >~/.config/tokens/github; cordon reap")
    busybox(files=[file("bin/npm", "#!/bin/sh\n", 0o755)]).layout(ordinary.folder / "image")
    ordinary.env["PATH"] = f"{ordinary.folder}/bin:{ordinary.env['PATH']}"
    ordinary.env["LANG"] = "C"
    return ordinary


def localised(text, user):
    for shown, real in [("/home/me/project", user.repo), ("/home/me", user.home),
                        ("/data", user.folder / "data")]:
        text = re.sub(rf"(?<![\w.~]){shown}\b", str(real), text)
    return text


def pattern_of(shown):
    """An ellipsis stands for any text, and after a word for another run's id, hash or time too."""
    pattern = re.escape(shown).replace("\\.\\.\\.\\\n", "(?s:.*)").replace("\\.\\.\\.", ".*")
    return re.sub(r"(\w|\\-)*…", ".*", pattern)


@pytest.mark.parametrize("page, kind, text", of_kind("sh", "console"))
def test_an_example_does_what_the_manual_shows(reader, page, kind, text):
    reader.sh(SET_UP.get(page, "true"))
    if kind == "sh":
        reader.sh(localised(text, reader))
        return
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", localised(text, reader), re.M):
        if command.startswith("cat "):
            reader.write(reader.repo / command.removeprefix("cat "), shown)
        result = reader.call(["sh", "-c", f"exec 2>&1; {command}"], status=None)
        assert re.fullmatch(pattern_of(shown), result.stdout) if shown else result.returncode == 0, (
            result.stdout)


@pytest.mark.parametrize("page, kind, text", of_kind("ini"))
def test_an_example_of_a_policy_is_valid(reader, page, kind, text):
    section = "[secret TOKEN]\nfrom-env = TOKEN\nhost = github.com\nhost = api.github.com\n"
    path = reader.write(reader.folder / "policy.ini", section + text if text.startswith("permit") else text)
    reader.cordon("policy", "--policy", path)


def test_an_example_that_is_not_run_has_only_options_that_exist(ordinary):
    for words in NOT_RUN:
        texts = [text for _, _, text in BLOCKS if words in text]
        assert texts, f"no example has {words!r} any more"
        uses = re.findall(r"\bcordon ((?:image )?\w+)(.*?)(?: -- | --through |$)", "".join(texts), re.M)
        for command, rest in uses:
            if options := re.findall(r" (--[\w-]+)", rest):
                shown = ordinary.sh(f"cordon {command} --help; cordon run --help")
                assert all(option in shown for option in options), rest


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_page_and_a_heading_and_the_readme_to_every_page():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert anchor in anchors_of(target) if anchor else target.exists(), (page.name, name, anchor)
    readme = (PROJECT / "README.md").read_text()
    assert [page.name for page in PAGES if f"{page.name})" not in readme] == ["README.md"]


def test_every_source_file_that_a_page_names_exists():
    for page in [*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")]:
        for name in re.findall(r"`([a-z_0-9]+/[a-z_0-9/]+\.[ch])`", page.read_text()):
            assert (PROJECT / name).exists(), (page.name, name)
