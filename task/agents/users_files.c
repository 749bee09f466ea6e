/* The user's instructions, skills and commands, copied into the task's home without their tokens.
 */
#include "task/agents/parts.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/links.h"
#include "common/patterns.h"
#include "common/writable.h"
#include "policy/agents/tokens.h"
#include "worktree/host/copy.h"

#include <fnmatch.h>

#define NOT_CONTENT ".git .DS_Store .system __pycache__"
#define INSTALLED "node_modules .venv venv"
#define KEY_FILES                                                                                 \
	".env .env.* *.env .envrc .netrc .npmrc *.pem *.key *.p12 id_rsa* id_ecdsa* id_ed25519* " \
	"auth.json *credentials *credentials.json *secret*.json *secrets.y*ml *token *token*.json"

enum { DEPTH_MOST = 16 };

struct copying {
	struct furnishing *work;
	int64_t bytes_left, files_left;
};

static void leave_out(struct furnishing *work, const char *path, const char *why)
{
	APPEND(work->left_out,
	       pool_format("%s%s", path_moved(path, caller()->home, "~") ?: path, why));
}

/*
 * A link in a checkout is its author's or a task's, and counts only within that checkout. People
 * also keep the agent's folder itself in git, and its links are theirs.
 */
static bool has_foreign_link(const struct furnishing *work, const char *path, const char *real)
{
	const char *own = path_resolve_start(
		users_path(work->agent, work->agent->settings_folder ?: work->agent->folder));
	struct walk walk = { .folder = "/", .rest = path };

	while (walk_next(&walk)) {
		if (!walk_read_link(&walk))
			continue;

		const char *checkout = checkout_around(walk.folder);
		bool is_cloned = checkout && !path_within(own, checkout);

		if ((is_cloned || writable_reason(walk.folder)) &&
		    !path_within(real, checkout ?: walk.folder))
			return true;
	}
	return false;
}

const char *users_source(struct furnishing *work, const char *path)
{
	const struct run *run = work->run;
	const char *real = path_resolve(path);

	FOR_EACH (hidden, run->policy.hidden)
		if (real && (path_within(real, *hidden) || path_within(path, *hidden)))
			return NULL;
	if (real && !text_equal(real, path) &&
	    (has_foreign_link(work, path, real) || path_within_any(real, run->host.secret.state))) {
		leave_out(work, path, " (a link that may not be yours)");
		return NULL;
	}
	return real;
}

/* A mention of its first line, as in a skill that looks for keys, is none. */
static bool has_private_key(const char *text)
{
	for (const char *at = text; (at = strstr(at, "PRIVATE KEY")); at++) {
		const char *end = text_after(at, "PRIVATE KEY-----")
					  ?: text_after(at, "PRIVATE KEY BLOCK-----");

		if (end && *end && strchr("\r\n\\", *end))
			return true;
	}
	return false;
}

static int copy_file(struct copying *copying, const char *source, const char *path,
		     const struct stat *about, struct error *err)
{
	struct furnishing *work = copying->work;
	const struct stat own = agent_home_look(&work->home, path);
	struct new_file file = { .mode = 0600 | (about->st_mode & 0100), .time = &about->st_mtim };

	if (about->st_size > AGENT_FILE_MOST || about->st_size > copying->bytes_left) {
		leave_out(work, source, " (too large)");
		return 0;
	}
	copying->bytes_left -= about->st_size;
	if (own.st_mode && !time_is_before(own.st_mtim, about->st_mtim))
		return 0;

	char *bytes = read_file(AT_FDCWD, source, AGENT_FILE_MOST, &file.size);

	if (!bytes || has_private_key(bytes)) {
		leave_out(work, source, bytes ? " (a key)" : " (unreadable)");
		return 0;
	}
	if (strlen(bytes) == file.size && tokens_blot(bytes))
		leave_out(work, source, "'s tokens");
	file.bytes = bytes;
	return agent_home_put(work, path, file, err);
}

/*
 * People link a whole skill, and managers of dotfiles link each file to one of the same name. Any
 * other link from deep within may have come with a download.
 */
static bool strays(const char *spelled, const char *source, int depth)
{
	return path_within(source, "/proc") ||
	       (depth > 1 && !text_ends_with(source, path_name(spelled)) &&
		!path_within(source, path_parent(depth > 2 ? path_parent(spelled) : spelled)));
}

/* `spelled` has a link only as its last name, but for the first. */
static int copy_tree(struct copying *copying, const char *spelled, const char *path, int depth,
		     struct error *err)
{
	struct furnishing *work = copying->work;
	const char *name = path_name(spelled);
	const char *source = name_matches(name, NOT_CONTENT) ? NULL : users_source(work, spelled);
	struct stat about;

	if (!source || stat(source, &about) < 0 || copying->files_left < 0)
		return 0;
	if (--copying->files_left < 0)
		leave_out(work, spelled, " and what follows it (too many files)");
	else if (path_within_any(source, work->run->host.secret.secrets) ||
		 (!S_ISDIR(about.st_mode) && name_matches(name, KEY_FILES)))
		leave_out(work, spelled, " (for credentials)");
	else if (strays(spelled, source, depth))
		leave_out(work, spelled, " (a link that may not be yours)");
	else if (name_matches(name, INSTALLED) || depth > DEPTH_MOST ||
		 path_within(path_parent(spelled), source) || path_within(caller()->home, source))
		leave_out(work, spelled, "");
	else if (S_ISREG(about.st_mode))
		return copy_file(copying, source, path, &about, err);
	else
		FOR_EACH (entry, names_in(AT_FDCWD, source))
			TRY(copy_tree(copying, path_join(source, *entry), path_join(path, *entry),
				      depth + 1, err));
	return 0;
}

/* Only the last name of each is a pattern. */
static strings find_matches(const struct agent *agent, const char *patterns)
{
	strings paths = { 0 };

	FOR_EACH (pattern, text_pieces(patterns, ' ')) {
		const char *last = strrchr(*pattern, '/');
		const char *folder = pool_slice(*pattern, (size_t)(last - *pattern));

		FOR_EACH (name, names_in(AT_FDCWD, path_join(users_path(agent, folder), ".")))
			if (fnmatch(last + 1, *name, FNM_PERIOD) == 0)
				APPEND(paths, path_join(folder, *name));
	}
	return paths;
}

int users_files_copy(struct furnishing *work, struct error *err)
{
	const struct agent *agent = work->agent;
	struct copying copying = { work, AGENT_BYTES_MOST, AGENT_FILES_MOST };

	FOR_EACH (path, find_matches(agent, agent->files))
		TRY(copy_tree(&copying, users_path(agent, *path), *path, 0, err));
	FOR_EACH (path, find_matches(agent, agent->left_out))
		leave_out(work, users_path(agent, *path), "");
	return 0;
}
