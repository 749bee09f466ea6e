/* `git patch-id` will not do: before 2.39 it always ignores white space, and it skips merges. */
#include "worktree/host/patches.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "common/sha256.h"
#include "worktree/lists.h"

#include <stdio.h>
#include <stdlib.h>

#define PATCHES_MOST MIB(256)

enum { PATHS_MOST = 1000, INDEX_LINE_MOST = 512 };

struct patch {
	const char *commit;
	SHA2_CTX sum;
	bool has_lines;
	char index_line[INDEX_LINE_MOST];
};

static void add_line(struct patch *patch, const char *line, size_t size)
{
	/* Line numbers and whole versions differ once something else in the file has changed. */
	if (text_after(line, "index ")) {
		text_copy(patch->index_line, sizeof patch->index_line, line);
		return;
	}
	if (text_after(line, "Binary files "))
		SHA256Update(&patch->sum, (const uint8_t *)patch->index_line,
			     strlen(patch->index_line));
	SHA256Update(&patch->sum, (const uint8_t *)line, line[0] == '@' ? 1 : size + 1);
	patch->has_lines |= size > 0;
}

static void finish(struct patch *patch, json_t *digests)
{
	char digest[SHA256_DIGEST_STRING_LENGTH];

	if (patch->commit && patch->has_lines)
		json_object_set_new(digests, patch->commit,
				    json_string(SHA256End(&patch->sum, digest)));
	*patch = (struct patch){ 0 };
	SHA256Init(&patch->sum);
}

/* A line of a file has a mark in front, so it cannot pass for the heading of a commit. */
static json_t *digest_each(const struct repository *source, FILE *patches)
{
	json_auto_t *digests = json_object();
	struct patch patch = { 0 };
	char *line = NULL;
	size_t room = 0;

	finish(&patch, digests);
	for (ssize_t size; (size = getline(&line, &room, patches)) > 0;) {
		line[--size] = '\0';
		if (repository_is_object_name(source, line)) {
			finish(&patch, digests);
			patch.commit = pool_copy(line);
		} else {
			add_line(&patch, line, (size_t)size);
		}
	}
	free(line);
	finish(&patch, digests);
	return feof(patches) ? json_incref(digests) : NULL;
}

json_t *patches_digest(const struct repository *source, strings commits, strings paths,
		       int64_t time_limit)
{
	autoclose int output = open_memory_file("", 0);
	strings words = CONCAT(ARGUMENTS("diff-tree", "--stdin", "-p", "--cc", "--root",
					 "--full-index", "--no-textconv", "--no-ext-diff",
					 "--ignore-submodules=none", "--"),
			       paths.count <= PATHS_MOST ? paths.items : NULL);
	struct program git =
		git_given(repository_git(source, words.items,
					 ARGUMENTS("GIT_LITERAL_PATHSPECS=1", "GIT_INDEX_FILE=")),
			  commits);

	git.output_fd = output;
	git.output_most = PATCHES_MOST;
	git.time_limit = time_limit;
	if (output < 0 || program_run(git, NULL, IGNORED) < 0 || lseek(output, 0, SEEK_SET) < 0)
		return NULL;

	FILE *patches = fdopen(output, "r");

	if (!patches)
		return NULL;
	take_fd(&output);

	json_t *digests = digest_each(source, patches);

	fclose(patches);
	return digests;
}
