/* The command that installs a project's dependencies. It is made of our own words only. */
#include "base/text.h"
#include "cli/init/init.h"

#define IN_A_VENV "python3 -m venv .venv && .venv/bin/pip install "

/* Of each language, the first whose file is there. None rewrites a lock file. */
static const struct {
	const char *language;
	const char *file;
	const char *command;
	const char *beside; /* one more file that it needs, or NULL */
} installers[] = {
	{ "js", "pnpm-lock.yaml", "pnpm install --frozen-lockfile" },
	{ "js", "bun.lock", "bun install --frozen-lockfile" },
	{ "js", "bun.lockb", "bun install --frozen-lockfile" },
	{ "js", "yarn.lock", "yarn install --immutable", ".yarnrc.yml" },
	{ "js", "yarn.lock", "yarn install --frozen-lockfile" },
	{ "js", "package-lock.json", "npm ci" },
	{ "js", "npm-shrinkwrap.json", "npm ci" },
	{ "js", "pnpm-workspace.yaml", "pnpm install --no-lockfile" },
	{ "js", "package.json", "npm install --no-package-lock" },
	{ "python", "uv.lock", "uv sync --locked" },
	{ "python", "poetry.lock", "poetry install" },
	{ "python", "pdm.lock", "pdm sync" },
	{ "python", "Pipfile.lock", "pipenv sync --dev" },
	{ "python", "requirements.txt", IN_A_VENV "-r requirements.txt" },
	{ "python", "pyproject.toml", IN_A_VENV "-e ." },
	{ "python", "setup.py", IN_A_VENV "-e ." },
	{ "rust", "Cargo.lock", "cargo fetch --locked" },
	{ "rust", "Cargo.toml", "cargo fetch" },
	{ "go", "go.mod", "go mod download" },
	{ "go", "go.work", "go mod download" },
	{ "java", "pom.xml", "mvn -B dependency:go-offline" },
	/* The system's folder of gems is read-only. */
	{ "ruby", "Gemfile", "bundle config set --local path vendor/bundle && bundle install" },
	{ "php", "composer.lock", "composer install" },
};

void installers_suggest(strings names, hints *found)
{
	const char *served = NULL;
	strings commands = { 0 };
	strings files = { 0 };

	for (size_t i = 0; i < COUNT(installers); i++) {
		if (text_same(installers[i].language, served) ||
		    !strings_contain(names, installers[i].file) ||
		    (installers[i].beside && !strings_contain(names, installers[i].beside)))
			continue;
		served = installers[i].language;
		APPEND(commands, installers[i].command);
		APPEND(files, installers[i].file);
	}
	if (commands.count)
		hints_add(found, HINT_SETUP, pool_format("setup = %s", text_join(commands, " && ")),
			  text_join(files, ", "));
}

strings installers_files(void)
{
	strings files = { 0 };

	for (size_t i = 0; i < COUNT(installers); i++)
		APPEND(files, installers[i].file);
	return files;
}
