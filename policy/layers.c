#include "policy/layers.h"

#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/links.h"
#include "common/sha256.h"
#include "policy/settings_file.h"
#include "policy/worktree_include.h"

#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_POLICY "/etc/cordon/policy.ini"
#define TRUST_FOLDER "trusted"

int layer_load(const char *path, const char **text, struct error *err)
{
	struct stat about;

	/* Nobody named it, so it must not be a FIFO to wait at. */
	if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
		return fail(err, "%s is no file; remove it", path);
	return settings_load(path, text, err);
}

int layer_take(struct policy_parser *parser, enum layer layer, const char *path, const char *text,
	       struct error *err)
{
	const char *real = path_resolve(path);

	parser->layer = layer;
	TRY(policy_take_text(parser, path, text, err));
	parser->layer = LAYER_FLAGS;
	if (real)
		APPEND(parser->policy.layer_files, real);
	return 0;
}

static int read_own(struct policy_parser *parser, enum layer layer, const char *path,
		    struct error *err)
{
	struct stat about;
	const char *text;

	/* A home that cannot be entered is another user's, as after su. */
	if (lstat(path, &about) < 0 &&
	    (errno == ENOENT || errno == ENOTDIR ||
	     (errno == EACCES && layer == LAYER_USER && path_barred_by_another(path))))
		return 0;
	/* It can name a command to run, and sudo may have kept another user's HOME. */
	if (layer == LAYER_USER && stat(path, &about) == 0 && about.st_uid != 0 &&
	    about.st_uid != caller()->id.uid)
		return fail(err, "%s belongs to user %u; set HOME or XDG_CONFIG_HOME to your own",
			    path, about.st_uid);
	TRY(layer_load(path, &text, err));
	return layer_take(parser, layer, path, text, err);
}

int layers_read_own(struct policy_parser *parser, struct error *err)
{
	const char *shared = getenv("XDG_CONFIG_HOME");
	const char *folder = shared && shared[0] == '/' ? path_tidy(shared, "/")
							: path_join(caller()->home, ".config");

	TRY(read_own(parser, LAYER_SYSTEM, SYSTEM_POLICY, err));
	parser->sealed_hides = parser->policy.hidden.count;
	return read_own(parser, LAYER_USER, path_join(folder, "cordon/policy.ini"), err);
}

static const char *record_name(const char *path)
{
	return pool_format(TRUST_FOLDER "/%s.json", sha256_of(path));
}

bool trust_was_ever_given(void)
{
	return access(path_join(state_location(), TRUST_FOLDER), F_OK) == 0;
}

bool trust_is_on_record(const char *path)
{
	return access(path_join(state_location(), record_name(path)), F_OK) == 0;
}

bool trust_holds(const struct state *state, const char *path, const char *text)
{
	json_auto_t *record = state_load(state, record_name(path));

	return text_equal(json_peek_text(record, "sha256"), sha256_of(text));
}

int trust_give(const struct state *state, const char *path, const char *text, struct error *err)
{
	if (mkdirat(state->folder, TRUST_FOLDER, 0700) < 0 && errno != EEXIST)
		return fail_errno(err, "cannot make %s/" TRUST_FOLDER, state->path);
	return state_store(
		state, record_name(path),
		json_pack("{so ss}", "file", json_bytes(path), "sha256", sha256_of(text)), err);
}

int trust_revoke(const struct state *state, const char *path, struct error *err)
{
	if (unlinkat(state->folder, record_name(path), 0) < 0 && errno != ENOENT)
		return fail_errno(err, "cannot remove %s/%s", state->path, record_name(path));
	return 0;
}

strings layers_candidates(void)
{
	bool trusts_any = trust_was_ever_given();
	strings found = { 0 };
	struct stat about;

	for (const char *folder = caller()->directory; folder;
	     folder = text_equal(folder, "/") ? NULL : path_parent(folder))
		if (lstat(path_join(folder, REPOSITORY_POLICY), &about) == 0 ||
		    (trusts_any && trust_is_on_record(path_join(folder, REPOSITORY_POLICY))))
			APPEND(found, path_join(folder, REPOSITORY_POLICY));
	return found;
}

/* Not simply the nearest, or a task could switch the trusted one off with a file of its own. */
static int read_nearest_trusted(struct policy_parser *parser, struct error *err)
{
	strings candidates = layers_candidates();
	autoclosestate struct state state = { .folder = -1, .tasks = -1 };

	if (!candidates.count)
		return 0;
	TRY(state_open(&state, err));
	FOR_EACH (path, candidates) {
		const char *text = NULL;

		if (!trust_is_on_record(*path)) {
			parser->untrusted = parser->untrusted ? parser->untrusted : *path;
			continue;
		}
		/* To go on without it would drop its hides and its deny rules too. */
		if (access(*path, F_OK) < 0)
			return fail(err,
				    "%s, which you trusted, is gone; put it back, or run 'cordon "
				    "trust --revoke' in its folder",
				    *path);
		TRY(layer_load(*path, &text, err));
		if (!trust_holds(&state, *path, text))
			return fail(err,
				    "%s has changed since you trusted it; read it, and run 'cordon "
				    "trust' or 'cordon trust --revoke' in its folder",
				    *path);
		return layer_take(parser, LAYER_REPOSITORY, *path, text, err);
	}
	return 0;
}

int layers_read_repositorys(struct policy_parser *parser, struct error *err)
{
	TRY(read_nearest_trusted(parser, err));
	return worktree_include_read(parser, err);
}
