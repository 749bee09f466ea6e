#include "policy/grants.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/pair.h"
#include "policy/handlers.h"

#include <sys/stat.h>

static const char *const system_folders[] = {
	"/bin", "/etc", "/gnu", "/lib", "/lib32", "/lib64", "/libx32", "/nix", "/sbin", "/usr",
};

/* What else a command line for bubblewrap binds out of habit, and a task has its own form of. */
static const char *const provided[] = {
	"/", "/etc/group", "/etc/hosts", "/etc/nsswitch.conf", "/etc/passwd", "/etc/resolv.conf",
};

bool is_system_folder(const char *path)
{
	return TEXT_AMONG(path, system_folders);
}

bool is_in_a_system_folder(const char *path)
{
	return path_within_any(path,
			       (strings){ (const char **)system_folders, COUNT(system_folders) });
}

static const char *tidied(const struct policy_parser *parser, const char *path)
{
	return path_tidy(policy_absolute(parser, path), "/");
}

int grant_add(struct policy_parser *parser, struct grant grant, const char *source,
	      const char *target, struct error *err)
{
	TRY(policy_check_room(parser->policy.grants.count, PATHS_MOST, "shared paths", err));
	if (target && target[0] != '/' && !text_after(target, "~/"))
		return fail(err, "%sDEST must be an absolute path",
			    grant.paired ? "" : "in PATH:DEST, ");
	TRY(policy_resolve(parser, source, &grant.source, err));
	if (grant.kind == GRANT_SOCKET && !S_ISSOCK(file_mode(AT_FDCWD, grant.source, 0)))
		return fail(err, "that is no socket; --ro and --rw share files, folders and FIFOs");
	TRY(policy_check_links(parser, source, err));
	grant.spelled = tidied(parser, source);
	grant.moved = target;
	grant.target = target ? tidied(parser, target) : grant.source;
	if (text_equal(grant.target, "/"))
		return fail(err, "DEST cannot be /; name a folder in it");
	APPEND(parser->policy.grants, grant);
	return 0;
}

static int add_with_colon(struct policy_parser *parser, struct grant grant, const char *value,
			  struct error *err)
{
	/* The last colon, so that a path with one in it can be shared by naming a DEST. */
	const char *colon = strrchr(value, ':');

	if (!colon)
		return grant_add(parser, grant, value, NULL, err);
	return grant_add(parser, grant, pool_slice(value, (size_t)(colon - value)), colon + 1, err);
}

int grant_take_path(struct option_target to, const char *value, struct error *err)
{
	return add_with_colon(to.parser,
			      (struct grant){ .writable = text_equal(to.option->name, "rw") },
			      value, err);
}

int grant_take_socket(struct option_target to, const char *value, struct error *err)
{
	if (value[0] == '@')
		return fail(err, "an abstract socket belongs to the host's network and cannot be "
				 "shared; have the service listen on a path");
	return add_with_colon(to.parser, (struct grant){ .kind = GRANT_SOCKET }, value, err);
}

static bool is_part_of_the_system(const char *path)
{
	const char *real = path_resolve(path);

	return real && is_in_a_system_folder(path) && is_in_a_system_folder(real);
}

int grant_take_pair(struct option_target to, const char *value, struct error *err)
{
	const struct grant grant = { .writable = !text_equal(to.option->name, "ro-bind"),
				     .paired = true,
				     .guarded = text_equal(to.option->name, "guarded-bind") };
	struct pair pair;

	TRY(pair_parse(value, &pair, err));

	const char *source = tidied(to.parser, pair.first);

	if (!pair.first[0] || !pair.second[0] || to.parser->policy.image.reference ||
	    !text_equal(source, tidied(to.parser, pair.second)))
		return grant_add(to.parser, grant, pair.first, pair.second, err);
	/* It is there already; and as root's grant, /etc would give the task /etc/shadow. */
	if (!grant.writable && (is_system_folder(source) || is_part_of_the_system(source) ||
				path_within(source, "/sys") || TEXT_AMONG(source, provided))) {
		APPEND(to.parser->spelled.system_binds, source);
		return 0;
	}
	return grant_add(to.parser, grant, pair.first, NULL, err);
}

strings grants_targets(const struct policy *policy)
{
	strings targets = { 0 };

	FOR_EACH (grant, policy->grants)
		APPEND(targets, grant->target);
	FOR_EACH (mirror, policy->mirrors)
		APPEND(targets, mirror->target);
	return targets;
}

const char *grant_option(const struct grant *grant)
{
	if (grant->volume)
		return "volume";
	if (grant->kind != GRANT_FILES)
		return grant->kind == GRANT_SOCKET ? "socket" : "device";
	if (grant->guarded)
		return "guarded-bind";
	if (grant->paired)
		return grant->writable ? "bind" : "ro-bind";
	return grant->writable ? "rw" : "ro";
}

const char *grant_print_paths(const void *value)
{
	const struct grant *grant = value;

	if (grant->kind == GRANT_DEVICE)
		return grant->source;
	if (grant->volume)
		return pool_format("%s%s%s%s", grant->volume, grant->volume[0] ? ":" : "",
				   grant->target, grant->writable ? "" : ":ro");
	return grant->paired ? pair_format(grant->source, grant->target)
			     : pool_format("%s:%s", grant->source, grant->target);
}

void grants_describe(const void *settings, strings *lines)
{
	const struct policy *policy = settings;

	FOR_EACH (grant, policy->grants) {
		struct grant normal = *grant;

		/* The spelling does not change the revision, unless PATH:DEST cannot say the same.
		 */
		normal.paired = grant->paired && (grant->guarded || strchr(grant->target, ':'));
		APPEND(*lines,
		       pool_format("%s = %s", grant_option(&normal), grant_print_paths(&normal)));
	}
}
