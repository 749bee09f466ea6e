#include "policy/plan/image_root.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/plan/environment.h"
#include "policy/plan/image_files.h"
#include "policy/plan/layout.h"

#include <sys/utsname.h>

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

struct inner_place {
	const char *spelled;
	const char **real;
};

typedef LIST(struct inner_place) inner_places;

static int shallower_first(const void *one, const void *other)
{
	return strcmp(((const struct inner_place *)one)->spelled,
		      ((const struct inner_place *)other)->spelled);
}

static inner_places list_places(struct policy *policy)
{
	inner_places places = { 0 };

	FOR_EACH (mirror, policy->mirrors)
		APPEND(places, (struct inner_place){ mirror->target, &mirror->target });
	FOR_EACH (grant, policy->grants)
		APPEND(places, (struct inner_place){ grant->target, &grant->target });
	FOR_EACH (folder, policy->scratch)
		APPEND(places, (struct inner_place){ *folder, folder });
	SORT(places, shallower_first);
	return places;
}

static int check_nesting(inner_places places, struct error *err)
{
	FOR_EACH (one, places)
		FOR_EACH (other, places)
			if (path_within(one->spelled, other->spelled) !=
			    path_within(*one->real, *other->real))
				return fail(err,
					    "by the image's links %s is %s, and %s is %s, which "
					    "changes what covers what; name those paths if you "
					    "mean them",
					    one->spelled, *one->real, other->spelled, *other->real);
	return 0;
}

/*
 * The places inside that a policy names follow an image's links, as /lib leads to /usr/lib. The
 * image is hostile, so that must not change which of them lies in which: a read-only grant could
 * be led out of the writable one that it is meant to cover.
 *
 * In the policy itself, so that the probes look where the mounts are. `workspace` may be NULL.
 */
static int follow_places(struct policy *policy, const char *root, const char *workspace,
			 struct error *err)
{
	*policy = policy_copy(policy);

	inner_places places = list_places(policy);
	strings covered = layout_own_places();

	if (workspace)
		APPEND(covered, workspace);
	FOR_EACH (place, places) {
		const char *real = image_follow(root, place->spelled, covered);

		if (!real || (text_equal(real, "/") && !text_equal(place->spelled, "/")))
			return fail(
				err, "in the image, %s is a link that leads %s; name another place",
				place->spelled, real ? "to /" : "round in a circle, or too far");
		*place->real = real;
		APPEND(covered, real);
	}
	if (workspace)
		APPEND(places, (struct inner_place){ workspace, &workspace });
	TRY(check_nesting(places, err));
	FOR_EACH (grant, policy->grants)
		grant->moved |= !text_equal(grant->target, grant->source);
	return policy_check_places(policy, err);
}

struct image_request image_root_request(const struct policy *policy,
					const struct invocation *invocation)
{
	return (struct image_request){ policy->image.reference, invocation->pull,
				       policy->image.platform, invocation->quiet };
}

int image_root_obtain(struct policy *policy, const struct invocation *invocation,
		      const struct state *state, struct workspace workspace, bool only_shown,
		      struct image *image, struct error *err)
{
	struct image_request request = image_root_request(policy, invocation);

	if (only_shown)
		request.pull = PULL_NEVER;
	TRY(image_obtain(state, request, image, err));
	if (image->is_folder && path_within(image->root, state_whole(state)))
		return fail(err,
			    "%s is in the state folder, which no task may see; copy it elsewhere",
			    image->root);
	return follow_places(policy, image->root, workspace_inner_top(workspace), err);
}

const char *root_description(const struct image *image)
{
	if (image->root)
		return image->digest;

	const char *release = pool_format("\n%s", read_setting("/etc/os-release"));
	const char *name = strstr(release, "\nPRETTY_NAME=");
	struct utsname kernel = { 0 };

	uname(&kernel);
	name = name ? name + strlen("\nPRETTY_NAME=") : "Linux";
	name += strspn(name, "\"'");
	return pool_format("%.*s, kernel %s", (int)strcspn(name, "\"'\n"), name, kernel.release);
}

const char *const *image_root_command(const char *entrypoint, const struct image *image,
				      const char *const *given)
{
	static const char *const nothing[] = { NULL };
	strings words = { 0 };

	if (!entrypoint)
		strings_extend(&words, image->entrypoint.items);
	else if (entrypoint[0])
		APPEND(words, entrypoint);
	strings_extend(&words, given[0] || entrypoint ? given : image->command.items);
	return words.count ? words.items : nothing;
}

void image_root_variables(const struct image *image, strings *environment)
{
	environment_set(environment, "PATH=" DEFAULT_PATH);
	/* Or it could pass for a variable that leaked in, and drain the queue. */
	FOR_EACH (variable, image->environment)
		if (!text_after(*variable, "CORDON_"))
			environment_set(environment, *variable);
}

/* For a root that has no capability and no other user. */
static const struct mount_step installer_settings[] = {
	{ MOUNT_TEXT, "/etc/apt/apt.conf.d/00cordon", .text = "APT::Sandbox::User \"root\";\n",
	  .why = "as apt has no other user to become" },
	{ MOUNT_TEXT, "/etc/dpkg/dpkg.cfg.d/00cordon", .text = "force-unsafe-io\n",
	  .why = "as dpkg could not reopen a read-only file to flush it" },
};

static void add_setting(const struct image *image, struct mount_step setting,
			struct mount_plan *plan)
{
	const char *folder = path_parent(setting.target);

	if (mount_plan_top(plan, setting.target)->kind == MOUNT_IMAGE &&
	    image_has_folder(image->root, folder) &&
	    text_same(image_follow(image->root, folder, (strings){ 0 }), folder))
		mount_plan_add(plan, setting);
}

void image_root_furnish(const struct image *image, const char *directory, bool is_root,
			struct mount_plan *plan)
{
	const char *start = image_follow(image->root, directory, layout_own_places());
	const struct mount_step *top = start ? mount_plan_top(plan, start) : NULL;

	if (top && !text_equal(top->target, start) &&
	    (top->kind == MOUNT_SCRATCH ||
	     (top->kind == MOUNT_IMAGE && !image_has_folder(image->root, start))))
		mount_plan_add(plan,
			       (struct mount_step){ MOUNT_FOLDER, start, .writable = top->writable,
						    .why = "where the command starts" });
	for (size_t i = 0; is_root && i < COUNT(installer_settings); i++)
		add_setting(image, installer_settings[i], plan);
}

const char *image_root_changes(const char *task_folder)
{
	return path_join(task_folder, TASK_ROOT);
}
