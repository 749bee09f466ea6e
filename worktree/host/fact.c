/* A worktree as a task's journal has it. */
#include "worktree/worktree.h"

#include "base/text.h"
#include "worktree/host/stores.h"

/* With no word a task borrows the source's own, as all did before there were views. */
static const char *const lendings[] = {
	[LEND_VIEW] = "view", [LEND_SOURCE] = NULL, [LEND_BOTH] = "both"
};

static enum lending lending_named(const char *word)
{
	for (size_t i = 0; i < COUNT(lendings); i++)
		if (text_same(word, lendings[i]))
			return (enum lending)i;
	return LEND_SOURCE;
}

static json_t *bytes_if(bool wanted, const char *text)
{
	return wanted && text ? json_bytes(text) : NULL;
}

json_t *worktree_fact(const struct worktree *worktree)
{
	const struct repository *source = &worktree->source;
	json_t *submodules = worktree->submodules.count ? json_array() : NULL;

	FOR_EACH (submodule, worktree->submodules)
		json_array_append_new(submodules, worktree_fact(submodule));
	return json_pack(
		"{so so ss sI sI sI ss ss? sb ss ss* so* so* so* so* so* so* ss* so* so*}", "top",
		json_bytes(source->top), "git_dir", json_bytes(source->common_dir), "object_format",
		source->object_format, "uid", (json_int_t)source->owner.uid, "gid",
		(json_int_t)source->owner.gid, "inode", (json_int_t)source->inode, "branch",
		worktree->branch, "base", worktree->base, "named", worktree->named, "run_id",
		worktree->run_id, "previous", worktree->previous, "flags",
		flag_rules_fact(worktree->flags), "checkout_git_dir",
		bytes_if(worktree->in_place, source->git_dir), "head_ref",
		bytes_if(worktree->in_place, worktree->head_ref), "module",
		bytes_if(worktree->number, worktree->module), "place",
		bytes_if(worktree->number, worktree->place), "submodules", submodules, "objects",
		lendings[worktree->lending], "underlay",
		worktree->number ? NULL : underlay_fact(&worktree->underlay), "superproject",
		bytes_if(worktree->number && worktree_is_apart(worktree), source->superproject));
}

static int read_part(const json_t *fact, struct worktree *worktree, struct error *err)
{
	struct repository *source = &worktree->source;
	const char *checkout_git_dir = json_get_bytes(fact, "checkout_git_dir");

	source->top = json_get_bytes(fact, "top");
	source->common_dir = json_get_bytes(fact, "git_dir");
	/* The linked worktree that a task started from may be gone by now. */
	source->git_dir = checkout_git_dir ? checkout_git_dir : source->common_dir;
	source->object_format = json_get_text(fact, "object_format");
	source->owner.uid = (uid_t)json_get_number(fact, "uid", -1);
	source->owner.gid = (gid_t)json_get_number(fact, "gid", -1);
	source->inode = json_get_number(fact, "inode", 0);
	worktree->branch = json_get_text(fact, "branch");
	worktree->base = json_get_text(fact, "base");
	worktree->named = json_get_flag(fact, "named");
	worktree->previous = json_get_text(fact, "previous");
	worktree->flags = flag_rules_from_fact(json_object_get(fact, "flags"));
	worktree->in_place = checkout_git_dir != NULL;
	worktree->head_ref = json_get_bytes(fact, "head_ref");
	worktree->module = worktree->number ? json_get_bytes(fact, "module") : "";
	worktree->place = worktree->number ? json_get_bytes(fact, "place") : "";
	worktree->run_id = json_get_text(fact, "run_id") ?: worktree->run_id;
	if (!source->top || !source->common_dir || !source->object_format || !worktree->branch ||
	    !worktree->run_id || !worktree->module || !worktree->place ||
	    source->owner.uid == (uid_t)-1 || source->owner.gid == (gid_t)-1)
		return fail(err, "the journal in %s is damaged", worktree->folder);
	worktree->lending = lending_named(json_get_text(fact, "objects"));
	worktree->stores = stores_lent(worktree);
	return 0;
}

int worktree_from_fact(const json_t *fact, struct worktree *worktree, struct error *err)
{
	size_t index;
	json_t *each;

	TRY(read_part(fact, worktree, err));
	worktree->underlay = underlay_from_fact(json_object_get(fact, "underlay"));
	json_array_foreach (json_object_get(fact, "submodules"), index, each) {
		struct worktree submodule = { .source.superproject = worktree->source.top,
					      .folder = worktree->folder,
					      .underlay = worktree->underlay,
					      .number = index + 1 };

		TRY(read_part(each, &submodule, err));
		if (worktree_is_apart(&submodule))
			submodule.source.superproject = json_get_bytes(each, "superproject");
		APPEND(worktree->submodules, submodule);
	}
	return 0;
}
