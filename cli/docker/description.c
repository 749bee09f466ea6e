/* What a container was asked to be, in the fields of Docker's `inspect`. */
#include "cli/docker/docker.h"

static json_t *mount_of(const struct docker_bind *bind)
{
	return json_pack("{ss so so sb}", "Type", "bind", "Source", json_text(bind->source),
			 "Destination", json_text(bind->target), "RW", bind->writable);
}

json_t *container_describe(const struct docker_request *request)
{
	json_t *mounts = json_array();

	FOR_EACH (bind, request->binds)
		json_array_append_new(mounts, mount_of(bind));
	FOR_EACH (volume, request->volumes)
		json_array_append_new(mounts, volume_mount_describe(volume));
	return json_pack("{so}", "Mounts", mounts);
}
