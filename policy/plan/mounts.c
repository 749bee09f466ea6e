#include "policy/plan/mounts.h"

#include "base/path.h"
#include "base/text.h"

bool mount_plan_may_write(const struct mount_plan *plan, const char *path)
{
	const struct mount_step *top = mount_plan_top(plan, path);

	return top && top->writable;
}

const struct mount_step *mount_plan_kept_home(const struct mount_plan *plan)
{
	FOR_EACH (step, plan->steps)
		if (step->kept)
			return step;
	return NULL;
}

/* Where `step` shows `host_path`, unless another step lies over that place. */
static const char *shown_by(const struct mount_plan *plan, const struct mount_step *step,
			    const char *host_path)
{
	const char *inner = step->source ? path_moved(host_path, step->source, step->target) : NULL;

	return inner && mount_plan_top(plan, inner) == step ? inner : NULL;
}

strings mount_plan_locate(const struct mount_plan *plan, const char *host_path)
{
	strings places = { 0 };

	FOR_EACH (step, plan->steps) {
		const char *inner = shown_by(plan, step, host_path);

		if (inner)
			APPEND(places, inner);
	}
	return places;
}

void mount_plan_hide(struct mount_plan *plan, const char *host_path, bool optional)
{
	for (size_t i = 0, count = plan->steps.count; i < count; i++) {
		const struct mount_step *step = &plan->steps.items[i];
		const char *inner = shown_by(plan, step, host_path);

		if (inner && (step->is_host_entry || !text_equal(step->source, host_path)))
			mount_plan_add(plan, (struct mount_step){ MOUNT_HIDE, inner,
								  .optional = optional });
	}
}

void mount_plan_guard(struct mount_plan *plan, const char *host_path)
{
	FOR_EACH (place, mount_plan_locate(plan, host_path))
		if (mount_plan_may_write(plan, *place))
			mount_plan_add(plan, (struct mount_step){ MOUNT_PIN, *place, host_path });
}

bool mount_plan_mirror(const struct mount_plan *plan, const char *from, const char *to,
		       struct mount_plan *twins)
{
	const struct mount_step *top = mount_plan_top(plan, from);

	if (!top || top->kind != MOUNT_SHARE || !top->writable)
		return false;

	struct mount_step twin = *top;

	twin.source = path_moved(from, top->target, top->source);
	twin.target = to;
	mount_plan_add(twins, twin);
	FOR_EACH (step, plan->steps) {
		twin = *step;
		twin.target = path_moved(step->target, from, to);
		if (path_beneath(step->target, from))
			mount_plan_add(twins, twin);
	}
	return true;
}

void mount_plan_withdraw(struct mount_plan *plan, const char *folder)
{
	struct mount_plan rest = { 0 };

	FOR_EACH (step, plan->steps)
		if (!path_within(step->target, folder))
			mount_plan_add(&rest, *step);
	*plan = rest;
}

static bool is_alias(const struct mount_step *step)
{
	return step->kind == MOUNT_LINK && step->optional;
}

/* A later step in the same place replaces this one; an alias yields to anything at or below it. */
static bool is_superseded(const struct mount_plan *plan, const struct mount_step *step)
{
	size_t length = strlen(step->target);

	for (const struct mount_step *other = NULL;
	     (other = mount_plan_step_at(plan, step->target, length, other)) && other != step;)
		if (!is_alias(other) && other->kind != MOUNT_PIN)
			return true;
	if (is_alias(step))
		FOR_EACH (other, plan->steps)
			if (!is_alias(other) && path_within(other->target, step->target))
				return true;
	return false;
}

static enum mount_point point_within(const struct mount_step *parent, const struct mount_step *step)
{
	if (parent && (parent->kind == MOUNT_IMAGE ||
		       (parent->kind == MOUNT_FOLDER && parent->point == POINT_OVER_IMAGE)))
		return step->optional || step->kind == MOUNT_HIDE || step->kind == MOUNT_PIN
			       ? POINT_MUST_EXIST
			       : POINT_OVER_IMAGE;
	if (!parent || parent->kind == MOUNT_SCRATCH || parent->kind == MOUNT_FOLDER ||
	    parent->kind == MOUNT_HIDE)
		return POINT_MAY_BE_MADE;
	return parent->is_worktree ? POINT_FOLDER_ONLY : POINT_MUST_EXIST;
}

/*
 * A mount follows its folder when a folder above it is renamed. A task could thus move what is
 * hidden or guarded out from under its name, for the next task to find, and put a fake in its
 * place.
 */
static void pin_folders_above(struct mount_plan *ordered, const struct mount_step *share,
			      const char *path)
{
	const char *folder = path_parent(path);

	if (!path_beneath(folder, share->target))
		return;
	pin_folders_above(ordered, share, folder);
	mount_plan_add(ordered,
		       (struct mount_step){ MOUNT_PIN, folder,
					    path_moved(folder, share->target, share->source),
					    .writable = true });
}

bool mount_step_is_hosts_folder(const struct mount_step *step)
{
	if (!step || step->is_worktree || path_within(step->target, INNER_RUNTIME))
		return false;
	return step->kind == MOUNT_SHARE
		       ? !step->why
		       : step->kind == MOUNT_PIN && !path_within(step->target, "/proc");
}

/* If a step comes off, so do all within it. */
static void make_last(struct mount_plan *ordered, struct mount_step *step, bool for_those_within,
		      bool wants_listing)
{
	struct mount_step *parent = mount_plan_top_before(ordered, step->target, step);

	if (step->kind == MOUNT_LINK || step->kind == MOUNT_FOLDER ||
	    !mount_step_is_hosts_folder(parent))
		return;
	step->is_over_itself = step->kind == MOUNT_PIN ||
			       (step->kind == MOUNT_SHARE &&
				text_equal(step->source, path_moved(step->target, parent->target,
								    parent->source)));
	/* One that withholds nothing may come off. */
	if (step->is_over_itself && step->writable >= parent->writable && !for_those_within)
		return;
	step->must_last = true;
	wants_listing &= parent->kind == MOUNT_SHARE && !parent->writable;
	if (wants_listing) {
		step->listed_from =
			path_moved(path_parent(step->target), parent->target, parent->source);
		parent->holds_covers = true;
		parent->holds_hides |= step->kind != MOUNT_TEXT;
	}
	make_last(ordered, parent, true, wants_listing);
}

static void place(struct mount_plan *ordered, struct mount_step step)
{
	const struct mount_step *parent = mount_plan_top(ordered, step.target);

	step.point = point_within(parent, &step);
	if (step.kind == MOUNT_HIDE && step.point == POINT_MAY_BE_MADE) {
		/* Nothing of the host is here. An entry of the root is kept as an empty folder. */
		if (parent)
			return;
		step.kind = MOUNT_FOLDER;
	}
	if (is_alias(&step) && step.point != POINT_MAY_BE_MADE)
		return;
	if (parent && parent->writable && parent->source && !parent->is_worktree &&
	    parent->kind != MOUNT_PROC && parent->kind != MOUNT_IMAGE && !step.optional)
		pin_folders_above(ordered, parent, step.target);
	mount_plan_add(ordered, step);
	make_last(ordered, &ordered->steps.items[ordered->steps.count - 1], false,
		  step.wants_listing || step.kind == MOUNT_TEXT);
}

void mount_plan_finish(struct mount_plan *plan)
{
	struct mount_plan ordered = { 0 };

	for (size_t depth = 0, seen = 0; seen < plan->steps.count; depth++) {
		FOR_EACH (step, plan->steps) {
			if (path_depth(step->target) != depth)
				continue;
			seen++;
			if (!is_superseded(plan, step))
				place(&ordered, *step);
		}
	}
	*plan = ordered;
}
