/* The commands for images. */
#include "cli/docker/docker.h"

/* clang-format off */
static const struct docker_flag pull_flags[] = {
	{ "platform", 0, "OS/ARCH", flag_pass_if_set },
	{ "quiet", 'q', NULL, flag_pass },
	{ 0 },
};

static const struct docker_flag rmi_flags[] = {
	/* Only a running task holds an image, and Docker's flag does not override that either. */
	{ "force", 'f', NULL },
	{ 0 },
};

const struct docker_command docker_image_commands[] = {
	{ "pull,image pull", "IMAGE", "image pull", pull_flags, 1, 1 },
	{ "images,image ls,image list", "", "image ls", docker_no_flags },
	{ "rmi,image rm,image remove", "IMAGE...", "image rm", rmi_flags, 1, MANY },
	{ 0 },
};
/* clang-format on */
