#include "policy/handlers.h"

#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/links.h"

int policy_check_room(size_t count, size_t most, const char *what, struct error *err)
{
	return count < most ? 0 : fail(err, "a policy can have at most %zu %s", most, what);
}

const char *policy_absolute(const struct policy_parser *parser, const char *path)
{
	if (path[0] == '~' && (path[1] == '/' || !path[1]))
		return pool_format("%s%s", caller()->home, path + 1);
	return path[0] == '/' ? path : path_join(parser->paths_from, path);
}

int policy_resolve(const struct policy_parser *parser, const char *path, const char **resolved,
		   struct error *err)
{
	if (!path[0])
		return fail(err, "the path is empty");
	*resolved = path_resolve(policy_absolute(parser, path));
	if (!*resolved)
		return fail_errno(err, "cannot find it");
	if (text_equal(*resolved, "/"))
		return fail(err, "that is the whole file system; name a folder in it");
	return 0;
}

void policy_note_exposure(struct policy_parser *parser, const char *path, bool mind_links)
{
	const char *whole = policy_absolute(parser, path);
	struct exposure exposure = {
		.path = path_resolve(whole),
		.link = mind_links ? path_loose_link(whole, caller()->home) : NULL,
		.by_system = parser->layer == LAYER_SYSTEM,
	};

	if (exposure.path)
		APPEND(parser->exposures, exposure);
}

int policy_check_links(struct policy_parser *parser, const char *path, struct error *err)
{
	const char *link = path_stray_link(policy_absolute(parser, path), caller()->home);
	const char *real = link ? path_resolve(policy_absolute(parser, path)) : NULL;

	if (link)
		return fail(
			err,
			"the link %s, which a task could have made, leads it out to %s; name that "
			"path if you mean it (a share appears in the link's place as REAL:DEST)",
			link, real ? real : "nowhere");
	policy_note_exposure(parser, path, true);
	return 0;
}
