#include "store/cache.h"

#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"

enum { NAME_MOST = 32, FOLDER_MOST = 200 };

/*
 * Each is at its tool's usual place, and as narrow as the tool allows: the settings and the
 * programs beside it (~/.cargo/config.toml, ~/.gradle/init.d, ~/.npm/_npx) end with the task.
 */
/* clang-format off */
static const struct cache known[] = {
	{ "bun", { ".bun/install/cache/" } },
	/* With its locks, or two tasks would unpack one crate at once. */
	{ "cargo", { ".cargo/registry/", ".cargo/git/", ".cargo/.package-cache",
		     ".cargo/.package-cache-mutate" } },
	{ "ccache", { ".cache/ccache/" } },
	{ "composer", { ".cache/composer/" } },
	{ "conda", { ".conda/pkgs/" }, { "CONDA_PKGS_DIRS=~/.conda/pkgs" } },
	{ "deno", { ".cache/deno/" } },
	{ "go", { "go/pkg/mod/", ".cache/go-build/" } },
	{ "gradle", { ".gradle/caches/" } },
	{ "maven", { ".m2/repository/" } },
	{ "npm", { ".npm/_cacache/" } },
	{ "nuget", { ".nuget/packages/" } },
	{ "pip", { ".cache/pip/" } },
	/* Unless it is told, pnpm may put its store in the workspace, to be on the same mount. */
	{ "pnpm", { ".cache/pnpm/" },
	  { "npm_config_store_dir=~/.cache/pnpm/store", "pnpm_config_store_dir=~/.cache/pnpm/store" } },
	{ "poetry", { ".cache/pypoetry/cache/", ".cache/pypoetry/artifacts/" } },
	{ "sccache", { ".cache/sccache/" } },
	/* No hard link leads from one mount to another, and uv would warn of that each time. */
	{ "uv", { ".cache/uv/" }, { "UV_LINK_MODE=copy" } },
	{ "yarn", { ".cache/yarn/", ".yarn/berry/cache/" } },

	/* Only aider's profile has one. For the others, see policy/agents/agents.h. */
	{ "aider-state", { ".aider/" }, .is_state = true },
	/* The variable moves ~/.claude.json, which is replaced and so cannot be a mount, in there. */
	{ "claude-state", { ".claude/" }, { "CLAUDE_CONFIG_DIR=~/.claude" }, .is_state = true },
	{ "codex-state", { ".codex/" }, .is_state = true },
	{ "gemini-state", { ".gemini/" }, .is_state = true },
};
/* clang-format on */

const struct cache *cache_known(const char *name)
{
	for (size_t i = 0; i < COUNT(known); i++)
		if (strcasecmp(known[i].name, name) == 0)
			return &known[i];
	return NULL;
}

strings cache_names(void)
{
	strings names = { 0 };

	for (size_t i = 0; i < COUNT(known); i++)
		if (!known[i].is_state)
			APPEND(names, known[i].name);
	return names;
}

/* To make an empty cache that no tool looks at would hide a typing mistake for good. */
static int fail_unknown(struct error *err)
{
	return fail(err, "there is no such cache; there are %s, and NAME:~/DIR keeps any other",
		    text_join(cache_names(), ", "));
}

static int parse_custom(const char *name, const char *folder, struct cache *cache,
			struct error *err)
{
	const char *home = caller()->home;
	const char *in_home = text_after(folder, "~/");
	const char *path = path_tidy(in_home ? pool_format("./%s", in_home) : folder, home);

	if (!text_made_of(name, TEXT_LOWER TEXT_DIGITS "-_") || name[0] == '-' ||
	    strlen(name) > NAME_MOST)
		return fail(err, "a cache's name has up to %d small letters, digits, - and _",
			    NAME_MOST);
	if (cache_known(name))
		return fail(err, "the cache %s has its own folders; choose another name", name);
	if ((!in_home && folder[0] != '/') || !path_beneath(path, home))
		return fail(err, "DIR must be a folder in the home, as in %s:~/.cache/%s", name,
			    name);
	if (strlen(path_below(path, home)) > FOLDER_MOST)
		return fail(err, "DIR can be at most %d bytes long", FOLDER_MOST);
	*cache = (struct cache){ name,
				 { pool_format("%s/", path_below(path, home) + 1) },
				 .is_custom = true };
	return 0;
}

int cache_parse(const char *text, struct cache *cache, struct error *err)
{
	const char *colon = strchr(text, ':');
	const struct cache *found = cache_known(text);

	if (colon)
		return parse_custom(pool_slice(text, (size_t)(colon - text)), colon + 1, cache,
				    err);
	if (!found)
		return fail_unknown(err);
	*cache = *found;
	return 0;
}

const char *cache_text(const struct cache *cache)
{
	return cache->is_custom ? pool_format("%s:~/%s", cache->name, cache->parts[0])
				: cache->name;
}

bool caches_overlap(const struct cache *left, const struct cache *right)
{
	for (const char *const *one = left->parts; *one; one++)
		for (const char *const *other = right->parts; *other; other++)
			if (text_after(*one, *other) || text_after(*other, *one))
				return true;
	return false;
}
