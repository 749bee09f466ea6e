#include "mounts/certificates.h"

#include "core/files.h"
#include "core/path.h"
#include "core/say.h"
#include "core/text.h"

#include <stdlib.h>
#include <sys/stat.h>

#define INNER_CERTIFICATES INNER_RUNTIME "/certificates"

enum { BUNDLE_MOST_MIB = 16, FOLDER_MOST = 1000, HASH_DIGITS = 8 };

/* Each names a file of PEM certificates, or folders of them. */
static const char *const variables[] = {
	"SSL_CERT_FILE",
	"SSL_CERT_DIR",
	"CURL_CA_BUNDLE",
	"REQUESTS_CA_BUNDLE",
	"NODE_EXTRA_CA_CERTS",
	"GIT_SSL_CAINFO",
	"GIT_SSL_CAPATH",
	"PIP_CERT",
	"npm_config_cafile",
	"NPM_CONFIG_CAFILE",
	"CARGO_HTTP_CAINFO",
	"AWS_CA_BUNDLE",
	"NIX_SSL_CERT_FILE",
	"DENO_CERT",
	"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
};

/* NULL if there is none. */
static const char *certificates_in(const char *path, size_t *budget)
{
	size_t size = 0;
	const char *text = read_file(AT_FDCWD, path, *budget, &size);
	strings found = { 0 };

	*budget = text || errno != EFBIG ? *budget - size : 0;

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

static bool copy_file(struct mount_plan *plan, const char *path, const char *inner, size_t *budget)
{
	const char *text = certificates_in(path, budget);

	if (text)
		mount_plan_add(plan, (struct mount_step){ MOUNT_TEXT, inner, .text = text });
	return text;
}

/* OpenSSL looks only for the names that "openssl rehash" makes. */
static bool copy_folder(struct mount_plan *plan, const char *path, const char *inner,
			size_t *budget)
{
	strings names = { 0 };
	size_t tried = 0;
	bool copied = false;

	list_folder(AT_FDCWD, path, &names);
	FOR_EACH (name, names)
		if (strspn(*name, TEXT_HEX) == HASH_DIGITS && (*name)[HASH_DIGITS] == '.' &&
		    tried++ < FOLDER_MOST)
			copied |= copy_file(plan, path_join(path, *name), path_join(inner, *name),
					    budget);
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

strings certificates_carry(struct mount_plan *plan)
{
	strings settings = { 0 };

	for (size_t i = 0; i < COUNT(variables); i++) {
		const char *value = getenv(variables[i]);
		strings paths =
			value ? text_split(value, strlen(value),
					   text_ends_with(variables[i], "_DIR") ? ':' : '\0')
			      : (strings){ 0 };
		strings carried = { 0 };

		FOR_EACH (path, paths) {
			const char *inner = carry(plan, variables[i], *path);

			if (inner)
				APPEND(carried, inner);
		}
		if (carried.count)
			APPEND(settings,
			       pool_format("%s=%s", variables[i], text_join(carried, ":")));
	}
	return settings;
}
