"""Toolchains in the home: the system's programs, laid out as each manager lays out its own."""

import shutil
from pathlib import Path

from harness import snapshot

# Go's sources are too many to read, and the test that has them plants nothing there.
NO_SECRET = ("; if { env; find ~ -name src -prune -o -type f -size -2 -exec cat {} +; } | "
             "grep -a secret; then exit 1; fi")


def link(user, path, destination):
    user.mkdir(path.parent)
    path.symlink_to(destination)
    return user.own(path)


def program(user, path, script):
    return user.write(path, f"#!/bin/sh\n{script}\n", 0o755)


def plant(user, *names):
    for name in names:
        user.write(user.home / name, "https://user:secret@example.com\n", 0o600)


def on_path(user, *folders, **variables):
    path = ":".join([*(str(user.home / folder) for folder in folders), user.env["PATH"]])
    return {"PATH": path, **{name: str(value) for name, value in variables.items()}}


def same_inside(user, script, env, **options):
    """Returns the lines of output, which must be the same on the host and in a task."""
    outside = user.sh(script, env=env, **options)
    assert user.task(script + NO_SECRET, env=env, **options).stdout.strip() == outside
    return outside.splitlines()


def test_node_go_and_java_run_from_the_home_without_the_tokens_beside_them(user):
    node, go = user.home / ".nvm/versions/node/v1", user.home / ".local/go"
    link(user, node / "bin/node", shutil.which("node"))
    user.write(user.home / ".nvm/nvm.sh", 'nvm() { cat "$NVM_DIR/alias/default"; }\n')
    user.write(user.home / ".nvm/alias/default", "v1\n")
    real_go = Path("/usr/bin/go").resolve()
    shutil.copy(real_go, user.mkdir(go / "bin"))
    for part in ("pkg", "src", "VERSION"):
        link(user, go / part, real_go.parents[1] / part)
    java = link(user, user.home / ".jdks/one", Path(shutil.which("javac")).resolve().parents[1])
    plant(user, ".nvm/versions/node/v1/etc/npmrc", ".nvm/.git/config", ".npmrc", ".local/go/notes",
          ".config/go/env", ".m2/settings.xml")
    env = on_path(user, node / "bin", go / "bin", NVM_DIR=user.home / ".nvm", JAVA_HOME=java,
                  NVM_AUTH_HEADER="secret", GOPROXY="https://secret@example.com")
    shown = same_inside(user, ". $NVM_DIR/nvm.sh; nvm; command -v node; go list -f {{.Dir}} fmt; "
                        "node -v; $JAVA_HOME/bin/java --version", env)
    assert shown[:3] == ["v1", f"{node}/bin/node", f"{go}/src/fmt"]
    assert "Read-only" in user.task(f"! touch {node}/bin/new", env=env).stderr


def test_shims_choose_the_same_versions_inside(user):
    home = user.home
    project = user.mkdir(home / "work") / "project"
    user.sh(f"git clone -q . {project}")
    user.sh(f"python3 -m venv --without-pip {home}/tools/pyenv/versions/3.x")
    program(user, home / "tools/pyenv/shims/python",
            'exec "$PYENV_ROOT/versions/$PYENV_VERSION/bin/python" "$@"')
    program(user, home / ".cargo/bin/rustup", "cat ~/.rustup/toolchains/$RUSTUP_TOOLCHAIN/version")
    user.write(home / ".rustup/toolchains/beta/version", "rust beta\n")
    program(user, home / ".asdf/shims/ruby", "cat ~/.tool-versions ../.tool-versions; "
                                             "echo $ASDF_RUBY_VERSION")
    link(user, home / ".tool-versions", user.write(home / "dotfiles/tool-versions", "ruby 1\n"))
    user.write(home / "work/.tool-versions", "ruby 2\n")
    program(user, home / "data/mise/shims/deno", "grep deno ~/.config/mise/config.toml; "
            "ls ${MISE_DATA_DIR:-$XDG_DATA_HOME/mise}")
    user.write(home / ".config/mise/config.toml",
               '[env]\nA = "secret"\n[tools]\n# secret\ndeno = "2"\n[vars]\nb = "secret"\n')
    maven = home / ".sdkman/candidates/maven"
    program(user, maven / "3/bin/mvn", "ls $MAVEN_HOME/conf")
    link(user, maven / "current", "3")
    plant(user, "tools/pyenv/versions/3.x/pip.conf", ".cargo/credentials.toml", ".cargo/config.toml",
          ".asdf/installs/nodejs/1/etc/npmrc", ".sdkman/candidates/maven/3/conf/settings.xml",
          ".asdf/plugins/own/.git/config", "work/.env")
    env = on_path(user, "tools/pyenv/shims", ".cargo/bin", ".asdf/shims", "data/mise/shims",
                  maven / "current/bin", PYENV_ROOT=home / "tools/pyenv", PYENV_VERSION="3.x",
                  RUSTUP_TOOLCHAIN="beta", ASDF_RUBY_VERSION=3, XDG_DATA_HOME=home / "data",
                  MAVEN_HOME=maven / "current", MISE_GITHUB_TOKEN="secret")
    script = "python -c 'import sys; print(sys.prefix)'; rustup; ruby; deno; mvn"
    assert same_inside(user, script, env, cwd=project) == [
        f"{home}/tools/pyenv/versions/3.x", "rust beta", "ruby 1", "ruby 2", "3", 'deno = "2"',
        "shims", "settings.xml"]


def test_a_conda_environment_comes_back_without_its_settings(ordinary):
    base = ordinary.home / "miniforge3"
    active = base / "envs/work"
    program(ordinary, base / "condabin/conda", f"cat {base}/lib/version; ls $CONDA_PREFIX/conda-meta")
    ordinary.write(base / "lib/version", "conda 1\n")
    program(ordinary, active / "bin/tool", "cat $CONDA_PREFIX/share/data; echo $CONDA_DEFAULT_ENV")
    ordinary.write(active / "share/data", "data\n")
    plant(ordinary, ".condarc", base / ".condarc", base / "pkgs/urls.txt", base / "conda-meta/history",
          active / "conda-meta/state", active / "etc/conda/activate.d/keys.sh")
    env = on_path(ordinary, active / "bin", base / "condabin", CONDA_PREFIX=active,
                  CONDA_DEFAULT_ENV="work")
    assert same_inside(ordinary, "conda; tool", env) == ["conda 1", "state", "data", "work"]
    shared = ordinary.task(f"cat {active}/conda-meta/state", "--ro", active / "conda-meta/state", env=env)
    assert "secret" in shared.stdout


def test_programs_that_are_linked_from_local_bin_work(user):
    home, share = user.home, user.home / ".local/share"
    for path in (share / "pipx/venvs/a/bin/a", share / "uv/tools/b/bin/b", home / "scripts/c",
                 share / "app/d"):
        program(user, path, f"echo {path.name}")
        link(user, home / ".local/bin" / path.name, path)
    program(user, share / "agent/versions/1/e", 'cat "$(dirname "$(readlink -f "$0")")/data"')
    user.write(share / "agent/versions/1/data", "e\n")
    link(user, home / ".local/bin/e", "../share/agent/versions/1/e")
    site = Path(user.sh("python3 -c 'import site; print(site.getusersitepackages())'"))
    user.write(site / "f.py", "print('f')\n")
    plant(user, "scripts/.env", share / "app/token", share / "agent/login", share / "keyrings/login",
          share / "uv/credentials/credentials.toml", share / "pipx/venvs/a/pipx_metadata.json")
    assert same_inside(user, "a; b; c; d; e; python3 -m f", on_path(user, ".local/bin")) == list("abcdef")


def test_links_and_variables_bring_back_no_secret(ordinary):
    home = ordinary.home
    plant(ordinary, "notes", ".ssh/key", "lib/notes")
    program(ordinary, home / "private/bin/tool", "secret")
    program(ordinary, home / "hidden/bin/tool", "secret")
    link(ordinary, home / ".local/bin/not-a-program", home / "notes")
    link(ordinary, home / ".local/bin/folder", home / "private")
    link(ordinary, home / ".local/bin/hidden", home / "hidden/bin/tool")
    link(ordinary, home / ".local/bin/loop", "loop")
    # As a task could have left them in an earlier workspace.
    link(ordinary, home / ".local/bin/a", link(ordinary, home / "old/tool", home / "private/bin/tool"))
    link(ordinary, home / ".local/bin/b", link(ordinary, home / "old/bin", home / "private/bin") / "tool")
    link(ordinary, home / ".tool-versions", link(ordinary, home / "old/.tool-versions", home / "notes"))
    ordinary.mkdir(home / ".asdf/shims")
    env = on_path(ordinary, ".local/bin", ".asdf/shims", JAVA_HOME=home, PYENV_ROOT=home / ".ssh",
                  RUSTUP_HOME=home, GOROOT=home / "hidden", NVM_DIR="relative")
    ordinary.task('test -z "$JAVA_HOME$PYENV_ROOT$RUSTUP_HOME$GOROOT$NVM_DIR"' + NO_SECRET, "--in-place",
                  "--hide", home / "hidden", env=env, cwd=ordinary.mkdir(home / "old/project"))


def test_of_a_folder_that_no_manager_explains_only_programs_come_back(user):
    home = user.home
    for folder in ("bin", "dotfiles", "shop/bin", ".local/bin", ".cargo/bin"):
        program(user, home / folder / folder.strip(".").replace("/", "-"), f"echo {folder}")
        for name in (".env", "notes", "sub/key", "../lib/python/settings.py", "../lib/ruby/keys.yml",
                     "../include/keys.h"):
            user.write(home / folder / name, "secret\n")
        user.write(home / folder / "marked", "secret\n", 0o755)
    user.write(user.folder / "answer.c", "int answer(void) { return 42; }\n")
    user.write(user.folder / "main.c", "int answer(void); int main(void) { return answer() != 42; }\n")
    user.sh("cc -shared -fPIC -o ~/shop/lib/libanswer.so ../answer.c; "
            "cc -o ~/shop/bin/linked ../main.c -L$HOME/shop/lib -lanswer -Wl,-rpath,'$ORIGIN/../lib'")
    env = on_path(user, "bin", "dotfiles", "shop/bin", ".local/bin", ".cargo/bin")
    assert len(same_inside(user, "bin; dotfiles; shop-bin; local-bin; cargo-bin; linked", env)) == 5


def test_what_npm_installed_into_a_prefix_in_another_checkout_works(user):
    prefix = user.folder / "other/tools"
    user.sh("git init -q ../other")
    program(user, prefix / "lib/node_modules/a/cli", 'cat "$(dirname "$(readlink -f "$0")")/data"')
    user.write(prefix / "lib/node_modules/a/data", "works\n")
    link(user, prefix / "bin/a", "../lib/node_modules/a/cli")
    assert same_inside(user, "a", on_path(user, prefix / "bin")) == ["works"]


def test_nothing_private_comes_back_from_a_managers_folder(user):
    conda, node = ".pyenv/versions/conda/envs/e", ".nvm/versions/node/v1"
    folders = [".pyenv/bin", f"{conda}/bin", f"{node}/bin", ".sdkman/candidates/gradle/8/bin"]
    for number, folder in enumerate(folders):
        program(user, user.home / folder / f"tool{number}", "echo works")
    plant(user, ".pyenv/notes", ".pyenv/settings.toml version", ".pyenv/bin/token", f"{conda}/keys/id",
          f"{node}/lib/node_modules/a/login.json")
    for name in (".pyenv/vars", f"{conda}/.condarc", f"{conda}/etc/conda/activate.d/keys.sh", f"{node}/.env",
                 f"{node}/lib/node_modules/npm/npmrc", ".sdkman/candidates/gradle/8/gradle.properties"):
        user.write(user.home / name, "secret\n")
    user.write(user.home / ".pyenv/closed/key", "secret\n").parent.chmod(0o700)
    assert same_inside(user, "tool0; tool1; tool2; tool3", on_path(user, *folders),
                       umask=0o077) == ["works"] * 4


def test_a_virtualenv_gets_the_python_that_it_was_made_from(user):
    base = user.folder / "python"
    program(user, base / "bin/python3", 'cat "$(dirname "$(readlink -f "$0")")"/../lib/python3.1/os.py')
    user.write(base / "lib/python3.1/os.py", "its own\n")
    link(user, user.repo / ".venv/bin/python3", base / "bin/python3")
    user.write(user.repo / ".venv/pyvenv.cfg", f"home = {base}/bin\n")
    assert user.task("python3", "--in-place",
                     env=on_path(user, user.repo / ".venv/bin")).stdout == "its own\n"
    other = program(user, user.folder / "other/bin/tool", "secret")
    user.write(user.repo / ".venv/pyvenv.cfg", f"home = {other.parent}\n")
    user.task(f"test ! -e {other}", "--in-place")


def test_a_toolchain_that_was_installed_under_a_strict_umask_works(user):
    user.sh("umask 077; mkdir -p ~/.pyenv/bin; cd ~/.pyenv; echo 3 >version; echo secret >vars; "
            "printf '#!/bin/sh\\ncat ~/.pyenv/version' >bin/pyenv; chmod 700 bin/pyenv")
    assert same_inside(user, "pyenv", on_path(user, ".pyenv/bin")) == ["3"]


def test_a_virtualenv_of_the_checkout_is_active_only_where_it_exists(ordinary):
    env = {"VIRTUAL_ENV": str(ordinary.mkdir(ordinary.repo / ".venv"))}
    assert ordinary.task("echo $VIRTUAL_ENV", env=env).stdout == "\n"
    assert ordinary.task("echo $VIRTUAL_ENV", "--in-place", env=env).stdout.strip() == env["VIRTUAL_ENV"]


def test_a_commit_comes_home_without_a_look_up_of_the_machines_name(user, dns):
    user.write(user.home / ".gitconfig", "")
    user.task("git commit -q --allow-empty -m x")
    user.task("git switch -qc other && git commit -q --allow-empty -m y", "--in-place")
    assert user.git("log", "-g", "-1", "--format=%ge", "other").strip().endswith("@cordon.invalid")
    assert not dns.asked


def test_a_repository_that_the_task_makes_has_the_identity_and_no_helper(user):
    commit = "git init -q /tmp/r; cd /tmp/r; git commit -q --allow-empty -m x; git log --format='%an %ae %D'"
    user.write(user.home / ".gitconfig", '[credential]\nhelper = secret\n[include]\npath = ~/more\n'
               '[includeIf "gitdir:~/work/"]\npath = work\n[init] defaultBranch = trunk\n')
    user.write(user.home / "more", '[User]\r\n\tName = "A \\"B\\" #C" D ; note\r\n\temail=a@example.com\r\n'
               '[user "other"]\nname = secret\n')
    user.write(user.home / "work", "[user]\nemail = work@example.com\n")
    before = snapshot(user.home)
    result = user.task(f"{commit}; git config --global user.name Own; git config user.name; "
                       "! git config --list | grep secret")
    assert result.stdout == 'A "B" #C D a@example.com HEAD -> trunk\nOwn\n'
    assert snapshot(user.home) == before
    user.write(user.home / ".gitconfig", "")
    assert "@cordon.invalid" in user.task(commit, "--in-place").stdout
