#include "policy/plan/image_places.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/plan/image_files.h"
#include "policy/plan/layout.h"

#include <stdlib.h>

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

int image_places_follow(struct policy *policy, const char *root, const char *workspace,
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
