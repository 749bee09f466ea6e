#include "core/flagged.h"

#include "core/text.h"

#include <strings.h>

/* A final * stands for any ending. */
static const struct {
	enum flag flag;
	const char *patterns;
} rows[] = {
	/* Agents. */
	{ FLAG_CONFIGURATION, ".mcp.json .claude .codex .gemini .cursor cordon.ini" },
	/* Editors and shells. */
	{ FLAG_CONFIGURATION, ".vscode .idea .zed .devcontainer .devcontainer.json .envrc" },
	/* Git, and the managers of its hooks. */
	{ FLAG_CONFIGURATION, ".gitattributes .gitmodules .gitconfig .lfsconfig .githooks .hooks" },
	{ FLAG_CONFIGURATION,
	  ".husky .huskyrc* .pre-commit-config.* .lefthook* .config/lefthook*" },
	{ FLAG_CONFIGURATION, "lefthook.* lefthook-local.*" },
	{ FLAG_CI, ".github/workflows .github/actions .gitea/workflows .forgejo/workflows" },
	{ FLAG_CI, ".gitlab-ci.* .gitlab/ci .circleci .buildkite Jenkinsfile* .travis.yml" },
	{ FLAG_CI, "azure-pipelines.* .azure-pipelines* bitbucket-pipelines.yml .drone.yml" },
	{ FLAG_CI, ".woodpecker* .cirrus.yml appveyor.yml .appveyor.yml cloudbuild.yaml" },
};

static bool starts_with(const char *path, const char *pattern)
{
	size_t wanted = strlen(pattern);
	size_t length = strnlen(path, wanted);

	if (text_ends_with(pattern, "*"))
		wanted--;
	/* A link called .github decides what .github/workflows is. */
	if (length < wanted)
		return pattern[length] == '/' && strncasecmp(path, pattern, length) == 0;
	return strncasecmp(path, pattern, wanted) == 0 &&
	       (pattern[wanted] || !path[wanted] || path[wanted] == '/');
}

static bool matches(const char *path, strings patterns)
{
	for (const char *rest = path;; rest++) {
		FOR_EACH (pattern, patterns)
			if (starts_with(rest, *pattern))
				return true;
		rest = strchr(rest, '/');
		if (!rest)
			return false;
	}
}

enum flag flag_of(const char *path, strings more)
{
	static strings patterns[COUNT(rows)];

	if (matches(path, more))
		return FLAG_CONFIGURATION;
	for (size_t i = 0; i < COUNT(rows); i++) {
		if (!patterns[i].count)
			patterns[i] = text_words(rows[i].patterns);
		if (matches(path, patterns[i]))
			return rows[i].flag;
	}
	return FLAG_NONE;
}
