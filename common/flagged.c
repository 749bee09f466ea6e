#include "common/flagged.h"

#include "base/text.h"

#include <ctype.h>
#include <strings.h>

/* Jujutsu, Sapling, Mercurial (with hg-git) and Android's repo. */
#define GIT_STORES ".jj .sl .hg .repo"

/* A final * stands for any ending. */
static const struct {
	enum flag flag;
	const char *patterns;
} rows[] = {
	/* Agents. */
	{ FLAG_CONFIGURATION, ".mcp.json .claude .codex .gemini .cursor cordon.ini" },
	{ FLAG_CONFIGURATION, ".aider.conf.* .opencode opencode.json opencode.jsonc .qwen" },
	{ FLAG_CONFIGURATION, ".github/hooks .github/copilot .github/mcp.json .windsurf .devin" },
	{ FLAG_CONFIGURATION,
	  ".kiro/hooks .kiro/settings .kiro/agents .amazonq .clinerules/hooks" },
	{ FLAG_CONFIGURATION,
	  ".cline .roo .kilocode .kilo .continue .factory .augment .amp .trae" },
	{ FLAG_CONFIGURATION, ".junie/mcp .crush.json crush.json" },
	/* Editors and shells. */
	{ FLAG_CONFIGURATION, ".vscode .idea .zed .devcontainer .devcontainer.json .envrc" },
	{ FLAG_CONFIGURATION, ".nvim.lua .nvimrc .exrc .dir-locals.el .helix" },
	/* Git, and the managers of its hooks. */
	{ FLAG_CONFIGURATION, ".gitconfig .githooks .hooks" },
	{ FLAG_CONFIGURATION,
	  ".husky .huskyrc* .pre-commit-config.* .lefthook* .config/lefthook*" },
	{ FLAG_CONFIGURATION, "lefthook.* lefthook-local.*" },
	{ FLAG_CONFIGURATION, "hk.pkl hk.local.pkl hk.toml hk.yaml hk.yml hk.json .hkrc.pkl" },
	{ FLAG_CONFIGURATION, "prek.toml .lintstagedrc* lint-staged.config.* .nano-staged.*" },
	{ FLAG_CONFIGURATION, ".simple-git-hooks.* simple-git-hooks.* .overcommit.yml .git-hooks" },
	{ FLAG_CONFIGURATION, "captainhook.json grumphp.* .rusty-hook.toml .cargo-husky" },
	/* Other version control, whose settings name programs as git's do. */
	{ FLAG_CONFIGURATION, GIT_STORES },
	{ FLAG_GIT, ".gitattributes .gitmodules .lfsconfig" },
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

static strings patterns_of(size_t row)
{
	static strings patterns[COUNT(rows)];

	if (!patterns[row].count)
		patterns[row] = text_words(rows[row].patterns);
	return patterns[row];
}

/* With the slash, since to lift .claude/notes is not to lift a link called .claude. */
bool flag_is_lifted(const char *path, struct flag_rules rules)
{
	return rules.lifted.count && matches(pool_format("%s/", path), rules.lifted);
}

enum flag flag_of(const char *path, struct flag_rules rules)
{
	enum flag flag = matches(path, rules.added) ? FLAG_CONFIGURATION : FLAG_NONE;

	for (size_t i = 0; i < COUNT(rows) && flag == FLAG_NONE; i++)
		if (matches(path, patterns_of(i)))
			flag = rows[i].flag;
	return flag != FLAG_NONE && flag_is_lifted(path, rules) ? FLAG_NONE : flag;
}

strings flag_git_stores(void)
{
	return text_words(GIT_STORES);
}

static size_t slot(char letter)
{
	return letter == '/' ? 0 : (size_t)tolower((unsigned char)letter) % 128;
}

static void let_pass(struct flag_sieve *sieve, const char *name)
{
	if (name[0] == '*')
		memset(sieve->passes, true, sizeof sieve->passes);
	else if (name[1] == '*')
		memset(sieve->passes[slot(name[0])], true, sizeof sieve->passes[0]);
	else
		sieve->passes[slot(name[0])][slot(name[1])] = true;
}

void flag_sieve_make(struct flag_sieve *sieve, struct flag_rules rules)
{
	strings patterns = { 0 };

	memset(sieve, 0, sizeof *sieve);
	strings_extend(&patterns, rules.added.items);
	for (size_t i = 0; i < COUNT(rows); i++)
		if (rows[i].flag == FLAG_CONFIGURATION)
			strings_extend(&patterns, patterns_of(i).items);
	FOR_EACH (pattern, patterns) {
		FOR_EACH (name, text_pieces(*pattern, '/'))
			let_pass(sieve, *name);
	}
}

bool flag_sieve_passes(const struct flag_sieve *sieve, const char *name)
{
	return sieve->passes[slot(name[0])][slot(name[1])];
}

json_t *flag_rules_fact(struct flag_rules rules)
{
	return rules.added.count || rules.lifted.count
		       ? json_pack("{so so}", "protect", json_byte_list(rules.added), "unprotect",
				   json_byte_list(rules.lifted))
		       : NULL;
}

struct flag_rules flag_rules_from_fact(const json_t *fact)
{
	return (struct flag_rules){ json_get_byte_list(fact, "protect"),
				    json_get_byte_list(fact, "unprotect") };
}
