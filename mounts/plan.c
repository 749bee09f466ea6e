#include "mounts/plan.h"

#include "base/path.h"
#include "base/text.h"

static size_t *bucket_of(const struct mount_plan *plan, const char *path, size_t length)
{
	size_t hash = 0;

	for (size_t i = 0; i < length; i++)
		hash = hash * 131 + (unsigned char)path[i];
	return &plan->buckets[hash % plan->bucket_count];
}

static void enter_in_index(struct mount_plan *plan, size_t index)
{
	struct mount_step *step = &plan->steps.items[index];
	size_t *bucket = bucket_of(plan, step->target, strlen(step->target));

	step->earlier = *bucket;
	*bucket = index + 1;
}

void mount_plan_index(struct mount_plan *plan)
{
	plan->bucket_count = 4 * plan->steps.count + 63;
	plan->buckets = pool_zeroed(plan->bucket_count * sizeof *plan->buckets);
	for (size_t i = 0; i < plan->steps.count; i++)
		enter_in_index(plan, i);
}

void mount_plan_add(struct mount_plan *plan, struct mount_step step)
{
	step.tree = -1;
	APPEND(plan->steps, step);
	if (plan->steps.count > plan->bucket_count)
		mount_plan_index(plan);
	else
		enter_in_index(plan, plan->steps.count - 1);
}

struct mount_step *mount_plan_step_at(const struct mount_plan *plan, const char *path,
				      size_t length, const struct mount_step *after)
{
	size_t number = after ? after->earlier : plan->buckets ? *bucket_of(plan, path, length) : 0;

	for (struct mount_step *step; number; number = step->earlier) {
		step = &plan->steps.items[number - 1];
		if (strncmp(step->target, path, length) == 0 && !step->target[length])
			return step;
	}
	return NULL;
}

static bool reaches(const struct mount_step *step, const char *path)
{
	const char *rest = step->only.count ? path_below(path, step->target) : NULL;

	return !rest || !rest[0] ||
	       strings_contain(step->only, pool_slice(rest + 1, strcspn(rest + 1, "/")));
}

struct mount_step *mount_plan_top_before(const struct mount_plan *plan, const char *path,
					 const struct mount_step *before)
{
	for (size_t length = strlen(path); length > 0; length--) {
		if (length > 1 && path[length] && path[length] != '/')
			continue;
		for (struct mount_step *step = NULL;
		     (step = mount_plan_step_at(plan, path, length, step));)
			if ((!before || step < before) && reaches(step, path))
				return step;
	}
	return NULL;
}

const struct mount_step *mount_plan_top(const struct mount_plan *plan, const char *path)
{
	return mount_plan_top_before(plan, path, NULL);
}
