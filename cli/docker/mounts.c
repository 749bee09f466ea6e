/* Reads -v, --mount and --tmpfs. What a bind becomes depends on the host: see binds.c. */
#include "base/path.h"
#include "base/text.h"
#include "cli/docker/docker.h"
#include "common/caller.h"
#include "common/patterns.h"
#include "common/units.h"
#include "policy/handlers.h"
#include "store/volumes.h"

#include <ctype.h>
#include <limits.h>

/* These ask for what is so anyway: no SELinux label to fit, and no cache or propagation between. */
#define IDLE_VOLUME_MODES "z Z cached delegated consistent private rprivate"
#define IDLE_TMPFS_OPTIONS "rw nosuid nodev mode=1777"
#define IDLE_MOUNT_FIELDS                                                                      \
	"consistency=cached consistency=delegated consistency=consistent consistency=default " \
	"bind-propagation=private bind-propagation=rprivate bind-recursive=enabled "           \
	"tmpfs-mode=1777 volume-driver=local"

struct mount {
	const char *type;
	const char *source;
	const char *target;
	bool read_only;
	bool no_copy;
	struct scratch_terms terms;
};

static int check_target(const char *target, struct error *err)
{
	if (target[0] != '/' || strlen(target) >= PATH_MAX ||
	    text_equal(path_tidy(target, "/"), "/"))
		return fail(err,
			    "the destination must be an absolute path below /, of at most %d bytes",
			    PATH_MAX - 1);
	return 0;
}

bool mounts_have(const struct docker_request *request, const char *target)
{
	FOR_EACH (bind, request->binds)
		if (text_equal(bind->target, target))
			return true;
	FOR_EACH (volume, request->volumes)
		if (text_equal(volume->target, target))
			return true;
	return texts_contain(request->tmpfs.items, request->tmpfs.count, target);
}

static int check_place(const struct docker_request *request, const char *target, struct error *err)
{
	TRY(policy_check_room(request->binds.count + request->volumes.count, PATHS_MOST, "mounts",
			      err));
	TRY(check_target(target, err));
	if (mounts_have(request, path_tidy(target, "/")))
		return fail(err, "%s is mounted twice; keep one", path_tidy(target, "/"));
	return 0;
}

/* With no source it is an anonymous one. */
static int add_volume(struct docker_request *request, struct mount mount, struct error *err)
{
	TRY(check_place(request, mount.target, err));
	if (mount.source[0])
		TRY(volume_check_name(mount.source, err));
	APPEND(request->volumes, (struct volume_mount){ .name = mount.source,
							.target = path_tidy(mount.target, "/"),
							.writable = !mount.read_only,
							.is_anonymous = !mount.source[0],
							.stays_empty = mount.no_copy });
	return 0;
}

static bool is_host_path(const char *source)
{
	return source[0] == '/' || source[0] == '.';
}

static int add_bind(struct docker_request *request, struct mount mount, bool creates,
		    struct error *err)
{
	TRY(check_place(request, mount.target, err));
	if (mount.no_copy)
		return fail(err, "nocopy is for a volume, and that is a path of the host");
	if (!is_host_path(mount.source) || strlen(mount.source) >= PATH_MAX)
		return fail(err, "the source must start with / or ./, and have at most %d bytes",
			    PATH_MAX - 1);
	if (mount.source[0] != '/' && !caller()->directory)
		return fail(err, "the current folder is gone; write an absolute path");

	const struct docker_bind bind = {
		path_tidy(mount.source, mount.source[0] == '/' ? "/" : caller()->directory),
		path_tidy(mount.target, "/"),
		!mount.read_only,
		creates,
	};

	APPEND(request->binds, bind);
	return 0;
}

static int read_modes(const char *text, struct mount *mount, struct error *err)
{
	int accesses = 0;

	FOR_EACH (mode, text_pieces(text, ',')) {
		bool is_access = name_matches(*mode, "ro rw");

		if (!is_access && !name_matches(*mode, "nocopy " IDLE_VOLUME_MODES))
			return fail(err,
				    "the mode '%.100s' is not supported; write ro, rw or nocopy",
				    *mode);
		accesses += is_access;
		mount->read_only |= text_equal(*mode, "ro");
		mount->no_copy |= text_equal(*mode, "nocopy");
	}
	return accesses > 1 ? fail(err, "write one of ro and rw, once") : 0;
}

int mounts_take_volume(struct docker_request *request, const char *value, struct error *err)
{
	strings parts = text_pieces(value, ':');

	/* An empty part is most often a variable that was not set. */
	if (!parts.count || parts.count > 3 || !text_equal(text_join(parts, ":"), value))
		return fail(err, "write SOURCE:DEST or SOURCE:DEST:ro; --mount takes a path that "
				 "has a colon");
	if (parts.count == 2 && name_matches(parts.items[1], "ro rw"))
		return fail(err, "an anonymous volume takes no mode; write DEST, or SOURCE:DEST:%s",
			    parts.items[1]);
	if (parts.count == 1)
		return add_volume(request, (struct mount){ .source = "", .target = value }, err);

	struct mount mount = { .source = parts.items[0], .target = parts.items[1] };

	if (parts.count == 3)
		TRY(read_modes(parts.items[2], &mount, err));
	return is_host_path(mount.source) ? add_bind(request, mount, true, err)
					  : add_volume(request, mount, err);
}

static int add_tmpfs(struct docker_request *request, struct mount mount, struct error *err)
{
	TRY(check_target(mount.target, err));
	APPEND(request->tmpfs, path_tidy(mount.target, "/"));
	request_add(request, "tmpfs", inner_scratch_text(mount.target, mount.terms));
	return 0;
}

static int read_size(const char *text, struct mount *mount, struct error *err)
{
	return text_to_size(text, &mount->terms.bytes) ? 0 : fail(err, "write a size such as 64m");
}

int mounts_take_tmpfs(struct docker_request *request, const char *value, struct error *err)
{
	size_t length = strcspn(value, ":");
	const char *rest = value + length + (value[length] != '\0');
	struct mount mount = { .target = pool_slice(value, length), .terms.no_exec = true };

	FOR_EACH (option, text_pieces(rest, ',')) {
		if (name_matches(*option, "exec noexec"))
			mount.terms.no_exec = text_equal(*option, "noexec");
		else if (text_after(*option, "size="))
			TRY(read_size(text_after(*option, "size="), &mount, err));
		else if (!name_matches(*option, IDLE_TMPFS_OPTIONS))
			return fail(err,
				    "'%.100s' is not supported; there are size=, exec and noexec",
				    *option);
	}
	return add_tmpfs(request, mount, err);
}

/* One line of CSV: a field may be in quotes, in which a doubled quote stands for itself. */
static int split_fields(const char *text, strings *fields, struct error *err)
{
	char *end = pool_zeroed(strlen(text) + 1);

	do {
		bool is_quoted = *text == '"';

		APPEND(*fields, end);
		for (text += is_quoted; *text && (is_quoted || *text != ','); text++) {
			if (*text == '"' && (!is_quoted || text[1] != '"'))
				break;
			text += *text == '"';
			*end++ = *text;
		}
		end++;
		if (is_quoted != (*text == '"') || (text[is_quoted] && text[is_quoted] != ','))
			return fail(err,
				    "quotes must enclose a whole field, as in \"source=/a,b\"");
		text += is_quoted;
	} while (*text++);
	return 0;
}

static int read_field(const char *field, struct mount *mount, struct error *err)
{
	char *key = pool_slice(field, strcspn(field, "="));
	const char *value = field[strlen(key)] ? field + strlen(key) + 1 : NULL;

	for (char *letter = key; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	if (name_matches(key, "readonly ro"))
		return flag_read_truth(value ? value : "true", &mount->read_only, err);
	if (text_equal(key, "volume-nocopy"))
		return flag_read_truth(value ? value : "true", &mount->no_copy, err);
	if (value && text_equal(key, "type"))
		mount->type = value;
	else if (value && name_matches(key, "source src"))
		mount->source = value;
	else if (value && name_matches(key, "target destination dst"))
		mount->target = value;
	else if (value && text_equal(key, "tmpfs-size"))
		return read_size(value, mount, err);
	else if (!name_matches(field, IDLE_MOUNT_FIELDS))
		return fail(err,
			    "the field '%.100s' is not supported; there are type=, source=, "
			    "target=, tmpfs-size=, volume-nocopy and readonly",
			    field);
	return 0;
}

int mounts_take_mount(struct docker_request *request, const char *value, struct error *err)
{
	struct mount mount = { "volume", "", "", .terms.no_exec = true };
	strings fields = { 0 };

	TRY(split_fields(value, &fields, err));
	FOR_EACH (field, fields)
		TRY(read_field(*field, &mount, err));
	if (mount.terms.bytes && strcasecmp(mount.type, "tmpfs") != 0)
		return fail(err, "tmpfs-size needs type=tmpfs");
	if (strcasecmp(mount.type, "bind") == 0)
		return add_bind(request, mount, false, err);
	if (strcasecmp(mount.type, "volume") == 0)
		return is_host_path(mount.source) ? fail(err, "a path of the host needs type=bind")
						  : add_volume(request, mount, err);
	if (strcasecmp(mount.type, "tmpfs") != 0)
		return fail(err, "write type=bind, type=volume or type=tmpfs");
	if (mount.source[0] || mount.read_only)
		return fail(err, "a tmpfs has no source, and is writable");
	return add_tmpfs(request, mount, err);
}
