/*
 * Closes the ways out of the host's folders that a task is given: hard links, sockets, and files
 * that give privilege to whoever runs them.
 */
#include "policy/plan/parts.h"

#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/progress.h"

/* Not the system, a toolchain, or a folder that only tasks have written. */
static bool is_given(const struct mount_step *step)
{
	if (step->kind == MOUNT_PIN)
		return mount_step_is_hosts_folder(step);
	return step->kind == MOUNT_SHARE && !step->is_host_entry && !step->optional &&
	       (text_equal(step->target, INNER_CANARY) || mount_step_is_hosts_folder(step));
}

static strings skipped_in(const struct mount_plan *mounts, const struct mount_step *share,
			  mount_table table)
{
	strings skipped = { 0 };

	FOR_EACH (step, mounts->steps)
		if (path_beneath(step->target, share->target) && step->kind != MOUNT_LINK)
			APPEND(skipped, path_moved(step->target, share->target, share->source));
	FOR_EACH (entry, table)
		if (share->writable && entry->read_only &&
		    path_beneath(entry->point, share->source))
			APPEND(skipped, entry->point);
	/* Mounted whole, it has every name of its files within it. */
	FOR_EACH (entry, table)
		if (path_beneath(entry->point, share->source) && mount_may_stall(entry) &&
		    text_equal(entry->root, "/"))
			APPEND(skipped, entry->point);
	return strings_sorted(skipped);
}

static int search_shares(const struct plan_request *request, const struct mount_plan *mounts,
			 bool wants_sockets, struct tree_search *search, struct error *err)
{
	SHOW_PROGRESS("looking for hard links and sockets");

	FOR_EACH (step, mounts->steps) {
		bool wants_links = step->writable && !request->policy->hard_links;

		if (!is_given(step) || (!wants_links && !wants_sockets))
			continue;
		TRY(tree_search(search,
				(struct tree_request){
					.top = step->source,
					.skipped = skipped_in(mounts, step, request->host->mounts),
					.wants_links = wants_links,
					.entries_most = wants_links ? 0 : SOCKET_SEARCH_MOST },
				err));
	}
	return 0;
}

static places as_seen_inside(const struct mount_plan *mounts, link_samples samples)
{
	places inside = { 0 };

	FOR_EACH (sample, samples) {
		FOR_EACH (inner, mount_plan_locate(mounts, sample->path))
			if (mount_plan_may_write(mounts, *inner))
				APPEND(inside, (struct place){ .inner = *inner,
							       .host = sample->path,
							       .device = sample->about.st_dev,
							       .inode = sample->about.st_ino });
	}
	return inside;
}

/* write() clears a setuid bit or a capability, but a write through a shared mapping does not. */
static void guard_privileged(struct mount_plan *mounts, strings files)
{
	if (files.count)
		say("the task cannot change %s with a setuid or setgid bit or a capability: %s%s",
		    text_counted((int64_t)files.count, "file"), files.items[0],
		    files.count > 1 ? " and others" : "");
	FOR_EACH (file, files)
		mount_plan_guard(mounts, *file);
}

int share_search(const struct plan_request *request, struct mount_plan *mounts,
		 struct search_result *result, struct error *err)
{
	bool wants_sockets = landlock_version() < LANDLOCK_GUARDS_SOCKETS;
	bool is_wide = request->policy->strict_read == TRISTATE_NO && !request->image;
	autoendsearch struct tree_search search = { 0 };

	if (request->unmade)
		return 0;
	TRY(search_shares(request, mounts, wants_sockets, &search, err));
	FOR_EACH (folder, search.unlisted)
		mount_plan_guard(mounts, *folder);

	strings privileged = strings_sorted(search.privileged);
	link_samples samples = hard_links_sample(&search);

	*result = (struct search_result){
		.samples = samples,
		.linked = as_seen_inside(mounts, samples),
		.privileged = privileged,
		.may_have_missed_sockets = wants_sockets && (is_wide || search.is_cut_short),
	};
	guard_privileged(mounts, privileged);
	if (wants_sockets)
		FOR_EACH (socket, search.sockets)
			mount_plan_hide(mounts, *socket, true);
	return hard_links_break(&search, request->state, err);
}
