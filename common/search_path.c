#include "common/search_path.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/remove.h"
#include "common/sha256.h"
#include "common/writable.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUBSTITUTES "programs"
/* An empty PATH would stand for the current folder. */
#define NO_FOLDER "/dev/null"

const char *const search_path_variables[] = {
	"PATH",	    "LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT",  "GIT_EXEC_PATH", "BASH_ENV",
	"PERL5LIB", "PYTHONPATH",      "PYTHONHOME", "NODE_PATH", "RUBYLIB",	   NULL,
};

const char *search_path_find(const char *name, const char *search_path, struct error *err)
{
	bool was_refused = false;

	if (name[0] == '/') {
		const char *reason = writable_reason(name);

		if (reason)
			error_set(err, STATUS_FAILED, 0, "will not run %s, as %s", name, reason);
		return reason ? NULL : name;
	}
	FOR_EACH (folder, text_pieces(search_path, ':')) {
		const char *file = path_find_program(name, *folder);

		if (file && search_path_find(file, "", err))
			return file;
		was_refused |= file != NULL;
	}
	if (!was_refused)
		error_set(err, STATUS_FAILED, 0, "cannot find %s on PATH; install it", name);
	return NULL;
}

const char *search_path_program(const char *name)
{
	return search_path_find(name, caller()->search_path, IGNORED);
}

static bool passes(const char *path)
{
	return path[0] == '/' && !writable_reason(path);
}

const char *search_path_folders(const char *search_path, const char *const *programs)
{
	strings kept = { 0 };

	FOR_EACH (folder, text_pieces(search_path, ':')) {
		bool is_kept = passes(*folder);

		for (size_t i = 0; is_kept && programs && programs[i]; i++)
			is_kept = passes(path_join(*folder, programs[i]));
		if (is_kept)
			APPEND(kept, *folder);
	}
	return kept.count ? text_join(kept, ":") : NO_FOLDER;
}

/* A folder with links to just these programs of `folder`; NULL if it cannot be made. */
static const char *substitute(const char *folder, strings names)
{
	const char *state = path_resolve(state_location());
	struct stat about;

	strings_sort_unique(&names);

	const char *key = pool_format("%s//%s", folder, text_join(names, "/"));

	if (!names.count || !state || strchr(state, ':') || stat(state, &about) < 0 ||
	    about.st_uid != caller()->id.uid)
		return NULL;

	const char *place = pool_format("%s/" SUBSTITUTES "/%s", state, sha256_of(key));
	const char *draft = pool_format("%s.%s", place, random_hex(8));

	if (access(place, F_OK) == 0)
		return place;

	bool is_made = make_folders(draft, 0700) == 0;

	FOR_EACH (name, names)
		is_made =
			is_made && symlink(path_join(folder, *name), path_join(draft, *name)) == 0;
	if (!is_made || rename(draft, place) < 0)
		remove_tree(AT_FDCWD, draft);
	return access(place, F_OK) == 0 ? place : NULL;
}

/* Its thousands of entries are the package manager's, and too many to follow for each launch. */
static bool is_distributions(const char *real)
{
	return text_equal(real, "/usr/bin") || text_equal(real, "/usr/sbin") ||
	       text_equal(real, "/bin") || text_equal(real, "/sbin") ||
	       path_beneath(real, "/nix/store");
}

/*
 * One link into a checkout, as 'npm link' makes, must neither be found by a child nor cost it the
 * other programs of that folder.
 */
static const char *sift_folders(const char *search_path)
{
	strings kept = { 0 };

	FOR_EACH (folder, text_pieces(search_path_folders(search_path, NULL), ':')) {
		const char *real = path_resolve(*folder);
		bool is_whole = real && is_distributions(real);
		strings names = real && !is_whole ? writable_sift(real, &is_whole) : (strings){ 0 };
		const char *safe = is_whole ? *folder : substitute(*folder, names);

		if (safe)
			APPEND(kept, safe);
	}
	return kept.count ? text_join(kept, ":") : NO_FOLDER;
}

static const char *path_for_children(const char *search_path)
{
	static const char *question = "";
	static const char *answer;
	const char *asked = pool_format("%s\n%s", writable_revision(), search_path);

	if (!text_equal(asked, question)) {
		answer = sift_folders(search_path);
		question = asked;
	}
	return answer;
}

/* NULL if nothing is left of it. */
static const char *safe_variable(const char *variable)
{
	const char *name = pool_slice(variable, strcspn(variable, "="));
	const char *value = text_after(variable + strlen(name), "=");
	size_t row = 0;
	strings kept = { 0 };

	while (search_path_variables[row] && !text_equal(name, search_path_variables[row]))
		row++;
	if (!search_path_variables[row] || !value)
		return variable;
	if (text_equal(name, "PATH"))
		return pool_format("PATH=%s", path_for_children(value));

	/* The loader splits this one at spaces too, and finds a bare name as any library. */
	bool is_preload = text_equal(name, "LD_PRELOAD");
	char *list = pool_copy(value);

	for (char *space = list; is_preload && (space = strchr(space, ' '));)
		*space = ':';

	FOR_EACH (entry, text_pieces(list, ':'))
		if (passes(*entry) || (is_preload && !strchr(*entry, '/')))
			APPEND(kept, *entry);
	return kept.count ? pool_format("%s=%s", name, text_join(kept, ":")) : NULL;
}

strings search_path_environment(const char *const *variables)
{
	strings safe = { 0 };
	bool has_path = false;

	for (; *variables; variables++) {
		const char *variable = safe_variable(*variables);

		has_path |= text_after(*variables, "PATH=") != NULL;
		if (variable)
			APPEND(safe, variable);
	}
	/* Without one, bash searches the current folder. */
	if (!has_path)
		APPEND(safe, safe_variable("PATH=/usr/local/bin:" SEARCH_PATH_SYSTEM));
	return safe;
}
