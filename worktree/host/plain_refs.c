#include "worktree/host/plain_refs.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

#include <stdlib.h>

static const char *const spaces[] = { "refs/heads", "refs/remotes", "refs/tags" };

struct ref {
	const char *name;
	const char *value;
	bool is_packed;
	const char *object; /* the value, or that of the ref which it names */
};

typedef LIST(struct ref) ref_list;

/* git ignores or refuses some others, and knows best which. */
static bool is_plain_name(const char *name)
{
	return text_made_of(name, TEXT_ALPHANUMERIC "/._-+#=,") && !strstr(name, "/.") &&
	       !strstr(name, "..") && !strstr(name, "//") && !strstr(name, ".lock") &&
	       !strchr("/.", name[strlen(name) - 1]) && strlen(name) < 256;
}

static bool add_loose(int git_dir, const char *folder, ref_list *refs)
{
	autoclosedir DIR *listing = open_listing(git_dir, folder);
	const struct dirent *entry;

	if (!listing)
		return errno == ENOENT;
	while ((entry = next_entry(listing))) {
		const char *name = path_join(folder, entry->d_name);
		char *text = entry->d_type == DT_REG
				     ? read_file(dirfd(listing), entry->d_name, KIB(1), NULL)
				     : NULL;

		if (!is_plain_name(name) ||
		    (!text && !(entry->d_type == DT_DIR && add_loose(git_dir, name, refs))))
			return false;
		/* git lets blanks follow the value, but not lead it. */
		if (text && text_trim(text) != text)
			return false;
		if (text)
			APPEND(*refs, (struct ref){ name, text });
	}
	return errno == 0;
}

static bool is_listed(const char *name)
{
	for (size_t i = 0; i < COUNT(spaces); i++)
		if (path_beneath(name, spaces[i]))
			return true;
	return false;
}

/* As strict as git: in a repository that git cannot read, a task's work could not be saved. */
static bool add_packed(const struct repository *repository, int git_dir, ref_list *refs)
{
	size_t size = 0;
	const char *text = read_file(git_dir, "packed-refs", MIB(256), &size);
	const char *name = NULL;

	if (!text)
		return errno == ENOENT;
	if (strlen(text) != size || !text_ends_with(text, "\n") || text[0] == '\n' ||
	    strstr(text, "\n\n"))
		return size == 0;

	strings lines = text_split(text, size, '\n');

	FOR_EACH (line, lines) {
		if (line == lines.items && text_after(*line, "# pack-refs with: "))
			continue;

		/* What a tag points to can follow its line. */
		bool is_peeled =
			name && repository_is_object_name(repository, text_after(*line, "^"));
		const char *value = pool_slice(*line, strcspn(*line, " "));

		name = text_after(*line + strlen(value), " ");
		if (!is_peeled && (!name || !repository_is_object_name(repository, value)))
			return false;
		if (name && is_listed(name))
			APPEND(*refs, (struct ref){ name, value, true });
	}
	return true;
}

static int by_name(const void *one, const void *other)
{
	return strcmp(((const struct ref *)one)->name, ((const struct ref *)other)->name);
}

static int loose_first(const void *one, const void *other)
{
	int order = by_name(one, other);

	return order ? order
		     : ((const struct ref *)one)->is_packed -
			       ((const struct ref *)other)->is_packed;
}

static ref_list without_outdated(ref_list refs)
{
	size_t kept = 0;

	if (refs.count)
		qsort(refs.items, refs.count, sizeof *refs.items, loose_first);
	FOR_EACH (ref, refs)
		if (!kept || by_name(&refs.items[kept - 1], ref) != 0)
			refs.items[kept++] = *ref;
	refs.count = kept;
	return refs;
}

/* An extension may keep the refs elsewhere, or make git refuse the repository. */
static bool is_plain_format(strings settings)
{
	const char *version = settings_value(settings, "core.repositoryformatversion");

	FOR_EACH (setting, settings)
		if (text_after(*setting, "extensions."))
			return false;
	return version && (text_equal(version, "0") || text_equal(version, "1"));
}

const char *plain_refs_list(const struct repository *repository, strings settings)
{
	ACT_ON_FILES_AS(repository->owner);
	autoclose int git_dir = open(repository->common_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	ref_list refs = { 0 };
	size_t size = 1;

	if (!is_plain_format(settings) || faccessat(git_dir, "objects/", F_OK, AT_EACCESS) < 0 ||
	    faccessat(git_dir, "refs/", F_OK, AT_EACCESS) < 0)
		return NULL;
	/* In this order, since git packs a ref before it deletes the loose one. */
	for (size_t i = 0; i < COUNT(spaces); i++)
		if (!add_loose(git_dir, spaces[i], &refs))
			return NULL;
	if (!add_packed(repository, git_dir, &refs))
		return NULL;
	refs = without_outdated(refs);
	FOR_EACH (ref, refs) {
		const struct ref named = { text_after(ref->value, "ref: ") };
		const struct ref *real =
			named.name ? bsearch(&named, refs.items, refs.count, sizeof named, by_name)
				   : ref;

		if (!real || !is_plain_name(ref->name) ||
		    !repository_is_object_name(repository, real->value) ||
		    text_made_of(real->value, "0"))
			return NULL;
		ref->object = real->value;
		size += strlen(ref->object) + strlen(ref->name) + strlen(" \n");
	}

	/* In one piece, since each later fork pays for the memory, and there may be thousands. */
	char *text = pool_zeroed(size);
	char *end = text;

	FOR_EACH (ref, refs)
		end = stpcpy(stpcpy(stpcpy(stpcpy(end, ref->object), " "), ref->name), "\n");
	return text;
}
