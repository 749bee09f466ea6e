"""Everyday tools work inside as they do outside. Each is laid out here as the real one lays itself out."""

import socket
import subprocess
from pathlib import Path

import pytest

from harness import WIDE, snapshot
from images import busybox, folder

HELPER = "echo helped\n"
HOOK = '#!/bin/sh\n. "$(dirname -- "$0")/_/husky.sh"\n'
COMMIT = "echo more >>file; git commit -qam more 2>&1; git status --short"
STORE = ".local/share/pnpm/store"


def test_the_terminals_description_comes_in_from_wherever_it_is_and_nothing_beside_it(user):
    user.write(user.home / "entry", "fancy|made up,\n colors#77,\n")
    user.sh("tic -o ~/.terminfo ~/entry")
    assert user.task("tput colors; ls -A ~", env={"TERM": "fancy"}).stdout == "77\n"
    user.sh("mv ~/.terminfo ~/app; chmod 600 ~/app/f/fancy; echo secret >~/app/f/fake")
    place = str(user.home / "app")
    assert user.task("tput colors", env={"TERM": "fancy", "TERMINFO": place}).stdout == "77\n"
    env = {"TERM": "fancy", "TERMINFO_DIRS": f"/nowhere::{place}", "COLORTERM": "truecolor"}
    image = ["--image", busybox().layout(user.folder / "image")]
    assert user.task("cd $TERMINFO; echo */* $COLORTERM; grep -c 'made up' f/fancy", *image,
                     env=env).stdout == "f/fancy truecolor\n1\n"
    user.task("test -s $TERMINFO/v/vt100", *image, env={"TERM": "vt100"})
    user.task('test -z "$TERMINFO"', env={**env, "TERM": "fake"})


def install_husky(user):
    user.write(user.repo / ".husky/_/.gitignore", "*")
    user.write(user.repo / ".husky/_/husky.sh", HELPER)
    user.write(user.repo / ".husky/pre-commit", HOOK, 0o755)
    user.sh("git add .; git commit -qm husky; git config core.hooksPath .husky")


def test_huskys_committed_hooks_find_their_ignored_script_and_get_no_other_file(user):
    install_husky(user)
    user.write(user.repo / ".husky/_/notes", "secret")
    result = user.task(f"{COMMIT}; ls -A .husky/_", "--name", "t")
    assert result.stdout == "helped\nhusky.sh\n" and ".husky" not in result.stderr
    user.sh("rm .husky/_/husky.sh; ln -s notes .husky/_/husky.sh")
    user.task("test ! -e .husky/_")


def test_husky_installs_in_place_and_the_hosts_hooks_stay_as_they_are(user):
    install_husky(user)
    before = snapshot(user.repo / ".husky")
    result = user.task(f"{COMMIT}; rm .husky/_/husky.sh; echo 'echo anew' >.husky/_/husky.sh; {COMMIT}; "
                       'test -z "$HUSKY"; echo >>.husky/pre-commit', "--in-place", status=2)
    assert result.stdout == "helped\nanew\n" and "--unprotect .husky" in result.stderr
    assert snapshot(user.repo / ".husky") == before
    assert "secret" not in user.task("cat .husky/_/* || :", "--in-place", "--hide",
                                     user.write(user.repo / ".husky/_/own", "secret")).stdout
    user.sh("rm -r .husky/_")
    assert user.task("echo $HUSKY", "--in-place").stdout == "0\n"


def test_the_scripts_that_husky_runs_from_a_folder_of_any_name_are_protected_in_place(ordinary):
    hooks = ordinary.repo / "tools"
    for name in "_/husky.sh", "_/pre-commit", "_/pre-push", "pre-commit":
        ordinary.write(hooks / name, HELPER)
    ordinary.git("config", "core.hooksPath", "tools/_")
    ordinary.task("cd tools; for name in pre-commit pre-push other; do echo new | tee $name || :; done",
                  "--in-place")
    assert (hooks / "pre-commit").read_text() == HELPER
    assert (hooks / "other").exists() and not (hooks / "pre-push").exists()


@pytest.mark.parametrize("notes", ['{\n  "storeDir": "%s/v11",\n}', "version: 5\r\nstoreDir: %s/v11\r\n"])
def test_pnpm_gets_a_store_of_its_own_at_the_path_of_the_hosts(ordinary, notes):
    store = ordinary.home / STORE
    ordinary.write(store / "v11/files/00/hosts", "text")
    ordinary.write(ordinary.repo / "node_modules/.modules.yaml", notes % store)
    before = snapshot(store)
    add = 'cd /; mkdir -p "$pnpm_config_store_dir/v11/files"; cd "$npm_config_store_dir"; pwd; ls v11/files; '
    as_toolchain = {"PATH": f"{store.parent}:{ordinary.env['PATH']}"}
    for flags, env, kept in [(["--copy", "node_modules"], {}, []), (["--in-place"], as_toolchain, []),
                             (["--in-place", "--cache", "pnpm"], as_toolchain, []),
                             (["--in-place", "--cache", "pnpm"], {}, ["new"])]:
        assert ordinary.task(add + ": >v11/files/new", *flags, env=env).stdout.split() == [str(store), *kept]
    assert snapshot(store) == before
    ordinary.write(ordinary.repo / "node_modules/.modules.yaml", notes % (ordinary.folder / "app"))
    file = ordinary.write(ordinary.folder / "app/v1/files/data", "no store")
    ordinary.task(f'test -z "$npm_config_store_dir"; test -s {file}', "--in-place", WIDE)


def test_fakeroot_gives_files_to_other_users(user):
    script = "fakeroot sh -ec 'install -o 5 -g 0 file /tmp/file; stat -c %u:%g /tmp/file'"
    assert user.task(script).stdout == "5:0\n"


def test_downloaded_browsers_come_back_read_only_without_their_profiles(user):
    browsers = [".cache/ms-playwright/chromium_headless_shell-1/chrome", "moved/chrome/linux-1/chrome",
                ".cache/Cypress/13.0.0/Cypress/Cypress"]
    for browser in browsers:
        user.write(user.home / browser, "#!/bin/sh\necho started\n", 0o755)
    user.write(user.home / ".cache/ms-playwright/mcp-chromium-1/Cookies", "secret")
    result = user.task(f"cd; for browser in {' '.join(browsers)}; do $browser; test ! -w $browser; done; "
                       "mkdir .cache/ms-playwright/chromium-2; echo $PUPPETEER_CACHE_DIR; "
                       "grep -rs secret . || :",
                       env={"PUPPETEER_CACHE_DIR": str(user.home / "moved")})
    assert result.stdout.split() == ["started"] * 3 + [str(user.home / "moved")]
    user.task(f"test ! -e ~/{browsers[0]}", "--cache", "browsers:~/.cache/ms-playwright")


def test_postgres_has_a_socket_folder_and_the_hosts_is_reached_only_by_a_grant(user):
    path = Path(f"/run/postgresql/.s.PGSQL.{user.uid}")
    path.parent.mkdir(exist_ok=True)
    with socket.socket(socket.AF_UNIX) as hosts:
        hosts.bind(str(path))
        try:
            path.chmod(0o777)
            hosts.listen()
            connect = f"import socket; socket.socket(1).connect('/var{path}')"
            user.python(f"import socket; own = socket.socket(1); own.bind('{path}'); own.listen(); {connect}")
            assert "FileNotFoundError" in user.python(connect, status=1).stderr
            user.python(connect, "--socket", path)
            assert "--socket" in user.cordon("why", path).stdout
        finally:
            path.unlink()


def make_venv(user, venv):
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", venv], check=True, user=user.uid)
    [packages] = venv.glob("lib/python3*/site-packages")
    user.write(packages / "editable.pth", f"{user.repo}/sub\n")
    user.write(venv / "pip.conf", "# secret")
    user.write(venv / "bin/activate", "#!/bin/sh\nexport TOKEN=secret\n", 0o755)
    return {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{user.env['PATH']}"}


@pytest.mark.parametrize("place", ["home/venvs/app", "repo/.venv"])
def test_an_active_virtualenv_comes_along_and_leads_to_the_tasks_files(user, place):
    venv = user.folder / place
    env = make_venv(user, venv)
    user.write(user.repo / "sub/app.py", "print('hosts')")
    check = ("PATH=/usr/bin; . $VIRTUAL_ENV/bin/activate; command -v python; python -Bc 'import app'; "
             "git add -A; grep -rs secret $VIRTUAL_ENV || :")
    first = user.task(f"echo 'print(1)' >sub/app.py; {check}", "--name", "t", env=env)
    again = user.task(f"{check}; touch $VIRTUAL_ENV/bin/new", "--resume", "t", env=env, status=1)
    assert first.stdout == again.stdout == f"{venv}/bin/python\n1\n"
    assert ("--copy .venv" in again.stderr) == (place == "repo/.venv")
    assert user.git("diff", "--name-only", "main", "cordon/t") == "sub/app.py"


def test_a_virtualenv_of_the_checkout_stays_out_unless_it_is_active_and_yields_to_the_tasks_own(ordinary):
    env = make_venv(ordinary, ordinary.repo / ".venv")
    assert "--copy .venv" in ordinary.task(".venv/bin/python", status=127).stderr
    assert "# copy = .venv" in ordinary.cordon("init", "--print").stdout
    assert "--copy" in ordinary.cordon("why", ".venv/new", env=env).stdout
    ordinary.task("test ! -e .venv/bin", "--hide", ".venv", env=env)
    ordinary.task("touch .venv/bin/new", "--setup", "mkdir -p .venv/bin", env=env)


def test_an_images_postgres_folder_is_writable(ordinary):
    image = busybox(files=[folder("run/postgresql")])
    ordinary.task("touch /run/postgresql/lock", "--image", image.layout(ordinary.folder / "image"))
