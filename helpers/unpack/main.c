/*
 * cordon-unpack turns an image into a root. All that parses an image runs here, and only once the
 * process can name nothing but that root, start no program and make no socket. It is a program of
 * its own because libarchive and OpenSSL would slow every launch.
 */
#include "base/cleanup.h"
#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "base/version.h"
#include "helpers/unpack/copy.h"
#include "helpers/unpack/tree.h"
#include "helpers/unpack/unpack.h"

#include <sys/stat.h>

static int describe(const struct manifest *manifest, struct platform platform, struct error *err)
{
	json_auto_t *description = json_object();

	TRY(config_describe(manifest, platform, description, err));
	if (json_dumpfd(description, UNPACKER_DESCRIPTION_FD, JSON_COMPACT) < 0 ||
	    close(UNPACKER_DESCRIPTION_FD) < 0)
		return fail_errno(err, "cannot describe the image");
	news_send(NEWS_DESCRIBED, 0, NULL);
	return 0;
}

static int apply_layers(const struct manifest *manifest, struct error *err)
{
	int64_t bytes = 0;

	FOR_EACH (layer, manifest->layers)
		bytes += layer->blob.size;
	news_expect(bytes);
	if (chmod("/", 0755) < 0)
		return fail_errno(err, "cannot set the mode of the root");
	FOR_EACH (layer, manifest->layers)
		if (layer_apply(layer, err) < 0)
			return fail_within(err, "layer %td", layer - manifest->layers.items + 1);
	return 0;
}

static int settle(int64_t *bytes, struct error *err)
{
	autoclose int root = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	*bytes = tree_measure();
	/* One flush for the whole file system is far quicker than one for each file. */
	if (root < 0 || *bytes < 0 || syncfs(root) < 0)
		return fail_errno(err, "cannot write the root to the disk");
	return 0;
}

static int unpack(char **order, int64_t *bytes, struct error *err)
{
	struct selection selection = { order[ORDER_FORM], order[ORDER_TAG] };
	struct manifest manifest;
	struct source source;
	int fd;

	if (!text_equal(order[ORDER_RUNNER], RUNNER))
		return fail(err, UNPACKER_PROGRAM
			    " is of " RUNNER ", and cordon is not; install both from one build");
	TRY(platform_parse(order[ORDER_PLATFORM], &selection.platform, err));
	TRY(hash_prepare(err));
	TRY(confine(order[ORDER_SOURCE], order[ORDER_ROOT], &fd, err));
	TRY(source_open(fd, &source, err));
	TRY(manifest_find(&source, &selection, &manifest, err));
	if (source.is_folder)
		close_fd(&source.fd);
	TRY(describe(&manifest, selection.platform, err));
	TRY(apply_layers(&manifest, err));
	return settle(bytes, err);
}

int main(int argc, char **argv)
{
	struct error err = { 0 };
	int64_t bytes = 0;

	if (argc == 2 && text_equal(argv[1], COPIER_WORD))
		_exit(copy_main());
	if (argc != ORDER_END) {
		complain(UNPACKER_PROGRAM " is started by 'cordon image pull', and not by hand");
		return STATUS_FAILED;
	}

	int result = unpack(argv, &bytes, &err);

	news_send(result < 0 ? NEWS_FAILED : NEWS_DONE, bytes, &err);
	/* The libraries' exit handlers are not written for the filter. */
	_exit(result < 0 ? STATUS_FAILED : 0);
}
