/* Confined: the pack of all the objects that a task's work needs. */
#include "worktree/packing.h"

#include "core/text.h"
#include "worktree/confined_git.h"

int pack_write(struct packing *packing, int pack, struct error *err)
{
	/* --local leaves out what the source has. Whether that is all there, the host checks. */
	struct program git =
		confined_git(ARGUMENTS("pack-objects", "--revs", "--local", "--quiet",
				       "--missing=allow-any", "--delta-base-offset", "--stdout"));
	const char *base = packing->worktree->base;
	strings revisions = { 0 };
	const char *name;
	json_t *object;

	if (packing->head && !(base && text_equal(packing->head, base)))
		APPEND(revisions, packing->head);
	json_object_foreach (packing->refs, name, object)
		APPEND(revisions, json_string_value(object));
	json_object_foreach (packing->objects, name, object)
		APPEND(revisions, json_string_value(object));
	strings_extend(&revisions, packing->named.items);
	if (!revisions.count)
		return 0;
	if (base)
		APPEND(revisions, pool_format("^%s", base));
	git.input = pool_format("%s\n", text_join(revisions, "\n"));
	git.input_size = strlen(git.input);
	git.output_fd = pack;
	return program_run(&git, NULL, err);
}
