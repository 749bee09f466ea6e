#include "policy/plan/certificates.h"

#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/spawn.h"
#include "base/text.h"
#include "common/pair.h"
#include "common/string_list.h"
#include "common/writable.h"
#include "policy/plan/image_files.h"
#include "policy/variables.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define INNER_CERTIFICATES INNER_RUNTIME "/certificates"

enum { BUNDLE_MOST_MIB = 16, FOLDER_MOST = 1000, HASH_DIGITS = 8 };

/* What a variable becomes for one more authority, where the caller has not set it. */
enum unset { LEFT_UNSET, SET_TO_ALL, SET_TO_IT_ALONE };

/* Each names a file of PEM certificates, or folders of them. */
static const struct {
	const char *name;
	enum unset unset;
} variables[] = {
	{ "SSL_CERT_FILE", SET_TO_ALL },
	{ "SSL_CERT_DIR" },
	{ "CURL_CA_BUNDLE", SET_TO_ALL },
	{ "REQUESTS_CA_BUNDLE", SET_TO_ALL },
	{ "NODE_EXTRA_CA_CERTS", SET_TO_IT_ALONE },
	{ "GIT_SSL_CAINFO", SET_TO_ALL },
	{ "GIT_SSL_CAPATH" },
	{ "PIP_CERT" },
	{ "npm_config_cafile" },
	{ "NPM_CONFIG_CAFILE" },
	{ "CARGO_HTTP_CAINFO", SET_TO_ALL },
	{ "AWS_CA_BUNDLE", SET_TO_ALL },
	{ "NIX_SSL_CERT_FILE", SET_TO_ALL },
	{ "CODEX_CA_CERTIFICATE" },
	{ "DENO_CERT", SET_TO_IT_ALONE },
	{ "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", SET_TO_ALL },
};

static const char *const system_bundles[] = {
	"/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
	"/etc/ssl/ca-bundle.pem",
	"/etc/ssl/cert.pem",
};

/* NULL if there is none. */
static const char *certificates_among(const char *text)
{
	strings found = { 0 };

	while (text && (text = strstr(text, "-----BEGIN "))) {
		const char *label = text + strlen("-----BEGIN ");
		bool trusted = text_after(label, "TRUSTED ");
		const char *last =
			trusted ? "-----END TRUSTED CERTIFICATE-----" : "-----END CERTIFICATE-----";
		const char *body = text_after(label, trusted ? "TRUSTED CERTIFICATE-----"
							     : "CERTIFICATE-----");
		const char *end =
			body ? text_after(body + strspn(body, TEXT_ALPHANUMERIC "+/= \t\r\n"), last)
			     : NULL;

		if (end)
			APPEND(found, pool_format("%.*s\n", (int)(end - text), text));
		text = label;
	}
	return found.count ? text_join(found, "") : NULL;
}

static const char *certificates_in(const char *path, size_t *budget)
{
	size_t size = 0;
	const char *text = read_file(AT_FDCWD, path, *budget, &size);

	*budget = text || errno != EFBIG ? *budget - size : 0;
	return certificates_among(text);
}

static bool copy_file(struct mount_plan *plan, const char *path, const char *inner, size_t *budget)
{
	const char *text = certificates_in(path, budget);

	if (text)
		mount_plan_add(plan, (struct mount_step){ MOUNT_TEXT, inner, .text = text });
	return text;
}

/* OpenSSL looks only for the names that "openssl rehash" makes. */
static strings hashed_names(const char *folder)
{
	strings names = { 0 };

	FOR_EACH (name, names_in(AT_FDCWD, folder))
		if (strspn(*name, TEXT_HEX) == HASH_DIGITS && (*name)[HASH_DIGITS] == '.' &&
		    names.count < FOLDER_MOST)
			APPEND(names, *name);
	return names;
}

static bool copy_folder(struct mount_plan *plan, const char *path, const char *inner,
			size_t *budget)
{
	bool copied = false;

	FOR_EACH (name, hashed_names(path))
		copied |= copy_file(plan, path_join(path, *name), path_join(inner, *name), budget);
	return copied;
}

/* A share is the task's to read; of the host's other files, those of the system surely are. */
static bool is_in_sight(const struct mount_plan *plan, const char *path, mode_t mode)
{
	const struct mount_step *top = mount_plan_top(plan, path);
	const char *shown = top && top->source ? path_moved(path, top->source, top->target) : NULL;

	if (!shown || !text_equal(shown, path))
		return false;
	return !top->is_host_entry ||
	       ((path_within(path, "/etc") || path_within(path, "/usr")) && (mode & S_IROTH));
}

/* Where the task finds it, or NULL. */
static const char *carry(struct mount_plan *plan, const char *variable, const char *path)
{
	const char *real = path_resolve(path);
	const char *inner = pool_format(INNER_CERTIFICATES "/%zu", plan->steps.count);
	size_t budget = MIB(BUNDLE_MOST_MIB);
	struct stat about;

	if (!real || stat(real, &about) < 0)
		return NULL;
	if (is_in_sight(plan, real, about.st_mode))
		return real;
	if ((S_ISDIR(about.st_mode) ? copy_folder : copy_file)(plan, real, inner, &budget))
		return inner;
	say("%s has no PEM certificate, or is over %d MiB, so it is not copied in for %s", path,
	    BUNDLE_MOST_MIB, variable);
	return NULL;
}

typedef LIST(struct pair) carried_paths;

/* Most of the variables name the same bundle. */
static const char *carry_once(struct mount_plan *plan, carried_paths *known, const char *variable,
			      const char *path)
{
	FOR_EACH (each, *known)
		if (text_equal(each->first, path))
			return each->second;

	const char *inner = carry(plan, variable, path);

	APPEND(*known, (struct pair){ path, inner });
	return inner;
}

strings certificates_carry(struct mount_plan *plan)
{
	strings settings = { 0 };
	carried_paths known = { 0 };

	for (size_t i = 0; i < COUNT(variables); i++) {
		const char *value = getenv(variables[i].name);
		strings paths =
			text_pieces(value, text_ends_with(variables[i].name, "_DIR") ? ':' : '\0');
		strings carried = { 0 };

		FOR_EACH (path, paths) {
			const char *inner = carry_once(plan, &known, variables[i].name, *path);

			if (inner)
				APPEND(carried, inner);
		}
		if (carried.count)
			APPEND(settings,
			       pool_format("%s=%s", variables[i].name, text_join(carried, ":")));
	}
	return settings;
}

static const char *system_bundle(void)
{
	for (size_t i = 0; i < COUNT(system_bundles); i++)
		if (access(system_bundles[i], R_OK) == 0)
			return system_bundles[i];
	return system_bundles[0];
}

const char *certificates_of_caller(void)
{
	const char *own = getenv("SSL_CERT_FILE");

	return own && own[0] ? own : system_bundle();
}

static bool names_folders(const char *variable)
{
	return text_ends_with(variable, "_DIR") || text_ends_with(variable, "_CAPATH");
}

static const char *last_value(strings settings, const char *name)
{
	const char *value = NULL;

	FOR_EACH (setting, settings)
		value = text_after(*setting, pool_format("%s=", name)) ?: value;
	return value;
}

strings certificates_files(strings given)
{
	strings files = CONCAT(ARGUMENTS(system_bundle()));

	for (size_t i = 0; i < COUNT(variables); i++) {
		const char *callers = getenv(variables[i].name);
		const char *own = last_value(given, variables[i].name);

		if (callers && !names_folders(variables[i].name))
			APPEND(files, callers);
		/* A task must not choose who vouches for the server that gets a key. */
		if (own && own[0] == '/' && !writable_reason(own) &&
		    !variable_is_suspect(pool_format("%s=%s", variables[i].name, own)))
			APPEND(files, own);
	}
	FOR_EACH (folder, text_pieces(getenv("SSL_CERT_DIR"), ':'))
		if (!path_within(system_bundle(), *folder))
			FOR_EACH (name, hashed_names(*folder))
				APPEND(files, path_join(*folder, *name));
	strings_sort_unique(&files);
	return files;
}

static const char *on_host(const char *path)
{
	return certificates_in(path, &(size_t){ MIB(BUNDLE_MOST_MIB) }) ?: "";
}

static const char *in_image(const char *root, const char *path)
{
	return root && path ? certificates_among(image_read(root, path)) ?: "" : "";
}

static void add_bundle(struct mount_plan *plan, const char *target, const char *authority,
		       const char *others)
{
	mount_plan_add(plan,
		       (struct mount_step){ MOUNT_TEXT, target,
					    .text = pool_format("%s%s", authority, others),
					    .why = "authorities to trust, with the broker's",
					    .optional = !path_within(target, INNER_RUNTIME) });
}

/*
 * What the file has that `path` leads to inside, if that is one of the host's or of the image's.
 * A task may have chosen the path, or made a link on the way, so the file must be in its sight.
 */
static const char *inside(const struct mount_plan *plan, const char *root, const char *path)
{
	if (path[0] != '/')
		return "";
	path = path_tidy(path, "/");

	const struct mount_step *top = mount_plan_top(plan, path);
	const char *shared =
		top && top->kind == MOUNT_SHARE && top->source && !text_equal(top->target, "/")
			? path_moved(path, top->target, top->source)
			: NULL;

	if (root && !shared)
		return in_image(root, path);

	const char *real = path_resolve(shared ?: path);

	FOR_EACH (place, real ? mount_plan_locate(plan, real) : (strings){ 0 })
		if (!mount_plan_top(plan, *place)->is_host_entry ||
		    file_mode(AT_FDCWD, real, 0) & S_IROTH)
			return on_host(real);
	return "";
}

strings certificates_add(struct mount_plan *plan, const char *authority, const char *root,
			 strings extended)
{
	const char *all = INNER_CERTIFICATES "/all.pem";
	const char *alone = INNER_CERTIFICATES "/broker.pem";
	const char *system = on_host(system_bundle());
	const char *images = "";
	strings settings = { 0 };

	for (size_t i = 0; i < COUNT(system_bundles) && !images[0]; i++)
		images = in_image(root, system_bundles[i]);
	add_bundle(plan, all, authority,
		   pool_format("%s%s",
			       text_equal(certificates_of_caller(), system_bundle())
				       ? system
				       : on_host(certificates_of_caller()),
			       images));
	add_bundle(plan, alone, authority, "");
	/* For programs that heed no variable, such as wget. */
	add_bundle(plan, system_bundle(), authority, pool_format("%s%s", system, images));
	for (size_t i = 0; i < COUNT(variables); i++) {
		const char *name = variables[i].name;

		if (names_folders(name))
			continue;

		const char *given = getenv(name);
		const char *set = last_value(extended, name);
		const char *own = set && !text_same(set, given) ? inside(plan, root, set) : "";
		const char *inner = variables[i].unset == SET_TO_ALL ? all
				    : variables[i].unset	     ? alone
								     : NULL;

		if (!own[0] && given && text_equal(given, certificates_of_caller()))
			inner = all;
		else if (own[0] || (given && given[0]))
			add_bundle(plan, inner = pool_format(INNER_CERTIFICATES "/%s.pem", name),
				   authority, own[0] ? own : on_host(given));
		if (inner)
			APPEND(settings, pool_format("%s=%s", name, inner));
	}
	return settings;
}
