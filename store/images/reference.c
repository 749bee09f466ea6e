#include "store/images/reference.h"

#include "base/path.h"
#include "common/caller.h"
#include "store/images/digest.h"
#include "store/images/registry_name.h"

#include <sys/stat.h>

static const struct transport {
	const char *prefix;
	enum reference_kind kind;
} transports[] = {
	{ "oci:", REFERENCE_LAYOUT },
	{ "oci-archive:", REFERENCE_OCI_ARCHIVE },
	{ "docker-archive:", REFERENCE_DOCKER_ARCHIVE },
};

static bool is_path(const char *text)
{
	return text[0] == '/' || text_after(text, "./") || text_after(text, "../") ||
	       text_equal(text, ".") || text_equal(text, "..");
}

/* As for skopeo, the path ends at the first colon, because a tag can have more of them. */
static int parse_local(const struct transport *transport, const char *rest,
		       struct reference *reference, struct error *err)
{
	size_t length = strcspn(rest, ":");

	reference->kind = transport->kind;
	reference->location = pool_slice(rest, length);
	reference->tag = rest[length] ? rest + length + 1 : NULL;
	if (!length || (reference->tag && !reference->tag[0]))
		return fail(err, "'%.200s' is no image reference; write %sPATH or %sPATH:TAG",
			    reference->name, transport->prefix, transport->prefix);
	return 0;
}

/* These would pass for names, and be asked of a registry. */
static bool is_another_programs(const char *text)
{
	return text_after(text, "docker-daemon:") || text_after(text, "containers-storage:");
}

static bool reads_as_no_name(const char *name)
{
	for (size_t i = 0; i < COUNT(transports); i++)
		if (text_after(name, transports[i].prefix))
			return true;
	return is_another_programs(name) || digest_is_valid(name);
}

int reference_parse(const char *text, struct reference *reference, struct error *err)
{
	const char *remote = text_after(text, "docker://");

	*reference = (struct reference){ .name = text, .location = text, .stamp = "" };
	if (is_path(text) || digest_is_valid(text)) {
		reference->kind = is_path(text) ? REFERENCE_PATH : REFERENCE_DIGEST;
		return 0;
	}
	for (size_t i = 0; i < COUNT(transports); i++)
		if (text_after(text, transports[i].prefix))
			return parse_local(&transports[i], text + strlen(transports[i].prefix),
					   reference, err);
	if (is_another_programs(text))
		return fail(err, "cordon does not read another program's images; write one to a "
				 "file with 'docker save' or 'podman save', and name that");
	TRY(registry_name_expand(remote ? remote : text, &reference->location, err));
	reference->name = registry_name_shorten(reference->location);
	if (reads_as_no_name(reference->name))
		reference->name = pool_format("docker://%s", reference->name);
	return 0;
}

int reference_as_name(const char *text, const char **name, struct error *err)
{
	struct reference reference;

	TRY(reference_parse(text, &reference, err));
	/* A name with a digest in it would vouch for an image that has another. */
	if (reference.kind != REFERENCE_REGISTRY || strchr(reference.name, '@'))
		return fail(err, "an image cannot be called '%.200s'; write NAME[:TAG]", text);
	*name = reference.name;
	return 0;
}

static const char *spell(const struct reference *reference)
{
	for (size_t i = 0; i < COUNT(transports); i++)
		if (transports[i].kind == reference->kind && reference->tag)
			return pool_format("%s%s:%s", transports[i].prefix, reference->location,
					   reference->tag);
	return reference->location;
}

static const char *stamp(const struct stat *about)
{
	return pool_format("%llu %lld %lld.%ld %lld.%ld", (unsigned long long)about->st_ino,
			   (long long)about->st_size, (long long)about->st_mtim.tv_sec,
			   about->st_mtim.tv_nsec, (long long)about->st_ctim.tv_sec,
			   about->st_ctim.tv_nsec);
}

/* All else in a layout is named by its digest, so the index stands for the whole. */
static int locate_folder(struct reference *reference, struct error *err)
{
	struct stat about;

	if (reference->kind == REFERENCE_PATH &&
	    lstat(path_join(reference->location, "oci-layout"), &about) < 0) {
		reference->kind = REFERENCE_FOLDER;
		return errno == ENOENT ? 0
				       : fail_errno(err, "cannot enter %s", reference->location);
	}
	if (reference->kind != REFERENCE_PATH && reference->kind != REFERENCE_LAYOUT)
		return fail(err, "%s is a folder and no archive; for a layout write oci:PATH",
			    reference->location);
	reference->kind = REFERENCE_LAYOUT;
	if (stat(path_join(reference->location, "index.json"), &about) < 0)
		return fail_errno(err, "%s is no OCI layout: index.json", reference->location);
	reference->stamp = stamp(&about);
	return 0;
}

int reference_locate(struct reference *reference, struct error *err)
{
	struct stat about;

	if (reference->kind == REFERENCE_REGISTRY || reference->kind == REFERENCE_DIGEST)
		return 0;

	const char *resolved = path_resolve(reference->location);
	int code = !resolved || stat(resolved, &about) < 0 ? errno : 0;
	const char *here = caller()->directory ? caller()->directory : "/";

	reference->location = resolved ? resolved : path_tidy(reference->location, here);
	reference->name = spell(reference);
	errno = code;
	if (!resolved || code)
		return fail_errno(err, "cannot find the image %s", reference->location);
	if (S_ISDIR(about.st_mode))
		return locate_folder(reference, err);
	if (reference->kind == REFERENCE_LAYOUT)
		return fail(err, "%s is no folder; for an archive write oci-archive:PATH",
			    reference->location);
	if (!S_ISREG(about.st_mode))
		return fail(err, "%s is no regular file; save the image to one first",
			    reference->location);
	reference->stamp = stamp(&about);
	return 0;
}
