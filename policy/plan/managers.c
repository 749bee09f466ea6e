#include "policy/plan/managers.h"

#include "base/path.h"

#include <stdlib.h>

/*
 * Where a manager takes a lock or keeps notes beside its toolchains, they come back one by one,
 * into a folder of the task's own.
 */
/* clang-format off */
const struct manager managers[] = {
	{ "RUSTUP_HOME", ".rustup", ".cargo/bin", "rustup",
	  .version_files = { "rust-toolchain", "rust-toolchain.toml" } },
	{ "NVM_DIR", ".nvm",
	  .needs = { "versions", "alias", "nvm.sh", "nvm-exec" },
	  .version_files = { ".nvmrc" } },
	{ "NODENV_ROOT", ".nodenv",
	  .version_files = { ".node-version" } },
	{ "FNM_DIR", ".local/share/fnm",
	  .version_files = { ".node-version", ".nvmrc" } },
	{ NULL, ".config/composer",
	  .needs = { "vendor" } },
	{ "VOLTA_HOME", ".volta",
	  .needs = { "tools", "layout.v*" } },
	/* Its store is in there too, and it needs one that it can write. */
	{ NULL, ".local/share/pnpm",
	  .setting = "PNPM_HOME=/tmp/pnpm" },
	{ NULL, ".bun",
	  .needs = { "install/global/node_modules" } },
	{ "PYENV_ROOT", ".pyenv",
	  .version_files = { ".python-version" } },
	{ "UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", ".local/bin", "uv",
	  .needs = { "*" } },
	{ "UV_TOOL_DIR", ".local/share/uv/tools", ".local/bin", "uv",
	  .needs = { "*" } },
	{ "PIPX_HOME", ".local/share/pipx", ".local/bin", "pipx",
	  .needs = { "venvs", "shared" } },
	{ NULL, ".local/pipx", ".local/bin", "pipx",
	  .needs = { "venvs", "shared" } },
	{ "RBENV_ROOT", ".rbenv",
	  .version_files = { ".ruby-version" } },
	{ "GOENV_ROOT", ".goenv",
	  .version_files = { ".go-version" } },
	{ NULL, "sdk", "go/bin",
	  .needs = { "go1*" } },
	{ "SDKMAN_DIR", ".sdkman",
	  .needs = { "candidates", "bin", "src", "libexec", "ext", "contrib", "etc", "var" } },
	{ "ASDF_DATA_DIR", ".asdf",
	  .version_files = { ".tool-versions", ".asdfrc" } },
	{ "ASDF_DIR", ".asdf",
	  .needs = { "bin", "lib", "asdf.sh", "version.txt", "defaults" } },
	{ "MISE_DATA_DIR", ".local/share/mise", NULL, "mise",
	  .version_files = { ".tool-versions", "mise.toml", ".mise.toml", ".config/mise/config.toml" },
	  /* Or it would ask in every task. What its files make it run is confined like the rest. */
	  .setting = "MISE_TRUSTED_CONFIG_PATHS=/" },
	{ 0 },
};

/* Never the prefix itself or all of etc/: npm, pip, cargo and conda keep credentials there. */
const char *const prefix_parts[] = { "bin", "lib", "lib64", "libexec", "include", NULL };

const char *const prefix_packages[] = {
	"pyvenv.cfg", "lib/python[23].*", "lib64/python[23].*", "lib/pypy[23].*", "include/python[23].*",
	"lib/node_modules", "include/node", "lib/ruby/[0-9].*", "lib/ruby/*_ruby", "lib/ruby/gems",
	"lib/perl5", "lib/gcc", "libexec/gcc", "include/c++", "lib/clang",
	"lib/rustlib", "libexec/git-core", "share/git-core", "share/cmake-*", NULL,
};

const struct prefix_kind prefix_kinds[] = {
	{ { "pkg/tool" }, { "pkg", "src", "api", "misc", "go.env", "VERSION" } },
	{ { "bin/java" }, { "conf", "jmods", "jre", "release" } },
	{ { "bin/m2.conf" }, { "boot", "conf/logging" } },
	{ { "Cellar" }, { "Cellar", "Homebrew", "opt", "sbin", "share", "etc/ca-certificates", "etc/openssl*" } },
	{ { "conda-meta" },
	  { "conda-meta", "condabin", "sbin", "share", "shell", "ssl", "go", "compiler_compat",
	    "*-conda*-linux-gnu", "etc/profile.d", "etc/fonts" } },
	{ { "bin/nvcc" }, { "nvvm", "targets", "extras" } },
	{ { "lib/gcc", "lib/clang", "lib/rustlib", "lib/swift" }, { "*-linux-*", "*-eabi*", "*-elf" } },
	{ { "bin/gradle", "bin/kotlinc", "bin/scala", "bin/sbt", "bin/dart", "lib/erlang", "lib/elixir",
	    "lib/julia", "lib/ocaml", "lib/R", "lib/zig", "lib/php" }, { "share/julia" } },
	{ { 0 } },
};

const char *const prefix_variables[] = {
	"JAVA_HOME", "GRAALVM_HOME", "MAVEN_HOME", "M2_HOME", "GRADLE_HOME", "GOROOT",
	"CONDA_PREFIX", "VIRTUAL_ENV", "PYTHONUSERBASE", NULL,
};

const char *const path_variables[] = {
	"NVM_BIN", "NVM_INC", "SDKMAN_CANDIDATES_DIR", "CONDA_EXE", "CONDA_PYTHON_EXE", "MAMBA_EXE",
	"MAMBA_ROOT_PREFIX", NULL,
};

const char version_variables[] =
	"PYENV_VERSION RBENV_VERSION NODENV_VERSION GOENV_VERSION ASDF_*_VERSION MISE_*_VERSION "
	"RUSTUP_TOOLCHAIN GOTOOLCHAIN UV_PYTHON CONDA_DEFAULT_ENV";

/*
 * Version by version, so that a task can install another beside them. Playwright keeps the profiles
 * of its MCP server there too, with their cookies, and Cypress notes that it has checked a version.
 */
const struct browsers browser_folders[] = {
	{ "PLAYWRIGHT_BROWSERS_PATH", "ms-playwright", true,
	  { "chromium*-[0-9]*", "firefox*-[0-9]*", "webkit*-[0-9]*", "ffmpeg*-[0-9]*" } },
	{ "PUPPETEER_CACHE_DIR", "puppeteer", false, { "chrom*/linux*", "firefox/linux*" } },
	{ "CYPRESS_CACHE_FOLDER", "Cypress", true, { "[0-9]*/Cypress" } },
	{ "SE_CACHE_PATH", "selenium", false, { "*/linux*/[0-9]*" } },
	{ 0 },
};

const char *const browser_programs[] = {
	"PUPPETEER_EXECUTABLE_PATH", "CYPRESS_RUN_BINARY", "CHROME_BIN", "CHROME_PATH", "FIREFOX_BIN", NULL,
};

const char browser_switches[] =
	"PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD PUPPETEER_SKIP_DOWNLOAD PUPPETEER_SKIP_CHROMIUM_DOWNLOAD";
/* clang-format on */

strings managers_folders(const char *home)
{
	strings folders = { 0 };

	APPEND(folders, path_join(home, ".local"));
	APPEND(folders, path_join(home, ".cargo"));
	for (const struct manager *manager = managers; manager->root; manager++) {
		const char *moved = manager->variable ? getenv(manager->variable) : NULL;

		APPEND(folders, moved && moved[0] == '/' ? path_tidy(moved, "/")
							 : path_join(home, manager->root));
	}
	return folders;
}

bool is_in_a_project(const char *path, const char *home)
{
	const char *real = path_resolve(path);
	const char *checkout = real ? checkout_around(real) : NULL;

	return checkout && !path_within(home, checkout) &&
	       !path_within_any(checkout, managers_folders(home));
}
