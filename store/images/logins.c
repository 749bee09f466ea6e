#include "store/images/logins.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/patterns.h"
#include "store/images/registry_name.h"
#include "store/images/skopeo.h"
#include "store/images/store.h"

#include <sys/file.h>
#include <sys/stat.h>

#define HUB "docker.io"
#define HUB_KEY "https://index.docker.io/v1/"
#define FILE_MOST MIB(4)

static const char *host_in(const char *server)
{
	const char *rest = text_after(server, "https://") ?: text_after(server, "http://") ?: server;
	const char *host = pool_slice(rest, strcspn(rest, "/"));

	return !server[0] || name_matches(host, "index." HUB " registry-1." HUB) ? HUB : host;
}

int login_host(const char *server, const char **host, struct error *err)
{
	*host = host_in(server);
	/* Not repeated, as it may be a password that lost its flag. */
	return registry_host_is_valid(*host) ? 0 : fail(err, "write the registry as HOST[:PORT]");
}

static const char *path_in(const char *variable)
{
	const char *value = getenv(variable);

	return value && value[0] ? path_tidy(value, caller()->directory ?: "/") : NULL;
}

const char *logins_file(void)
{
	const char *folder = path_in("DOCKER_CONFIG") ?: path_join(caller()->home, ".docker");

	return path_in("REGISTRY_AUTH_FILE") ?: path_join(folder, "config.json");
}

/* A missing or empty file has no settings. The parser's words could quote a secret. */
static int load(const char *path, json_t **settings, struct error *err)
{
	const char *text = read_file(AT_FDCWD, path, FILE_MOST, NULL);

	if (!text && errno != ENOENT)
		return fail_errno(err, "cannot read %s", path);
	*settings =
		text && text[strspn(text, " \t\r\n")] ? json_loads(text, 0, NULL) : json_object();
	return json_is_object(*settings)
		       ? 0
		       : fail(err, "%s is no JSON object; mend it or remove it", path);
}

static strings keys_for(const json_t *settings, const char *host)
{
	strings keys = { 0 };

	FOR_EACH_MEMBER (key, entry, json_object_get(settings, "auths"))
		if (key[0] && text_equal(host_in(key), host))
			APPEND(keys, pool_copy(key));
	return keys;
}

static int save(const char *path, const json_t *settings, struct error *err)
{
	const char *text = json_dump(settings, JSON_INDENT(2));
	mode_t mask = umask(0077);
	int result = text ? replace_file(AT_FDCWD, path, pool_format("%s\n", text)) : -1;

	umask(mask);
	return result < 0 ? fail_errno(err, "cannot write %s", path) : 0;
}

/* Puts `entry`, which may be NULL, in place of the host's. Returns whether it had any. */
static int replace_entry(const char *host, json_t *entry, struct error *err)
{
	const char *path = path_resolve_start(logins_file());
	json_auto_t *settings = NULL;

	if (!entry && !file_exists(AT_FDCWD, path))
		return 0;
	make_folders(path_parent(path), 0700);

	/* Jobs on one machine log in to several registries at once. */
	autoclose int lock = open(path_parent(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (lock < 0 || (flock(lock, LOCK_EX) < 0 && errno != EBADF && errno != ENOLCK))
		return fail_errno(err, "cannot use the folder %s", path_parent(path));
	TRY(load(path, &settings, err));
	if (!json_is_object(json_object_get(settings, "auths")))
		json_object_set_new(settings, "auths", json_object());

	json_t *entries = json_object_get(settings, "auths");
	strings earlier = keys_for(settings, host);

	FOR_EACH (key, earlier)
		json_object_del(entries, *key);
	if (entry)
		json_object_set(entries, text_equal(host, HUB) ? HUB_KEY : host, entry);
	if (entry || earlier.count)
		TRY(save(path, settings, err));
	return earlier.count > 0;
}

int login_add(const char *host, const char *user, const char *password, struct error *err)
{
	autoclosestate struct state state = { .folder = -1, .tasks = -1 };
	__attribute__((cleanup(draft_end))) struct draft draft = { .lock = -1 };
	json_auto_t *answer = NULL;

	TRY(state_open(&state, err));
	TRY(draft_begin(&state, random_hex(16), &draft, err));

	const char *file = pool_format("%s/%s/auth.json", state.path, draft.path);

	TRY(skopeo_login(host, user, password, file, err));
	TRY(load(file, &answer, err));

	json_t *entry = json_object_get(json_object_get(answer, "auths"), host);

	/* With none, registries.conf has had skopeo give it to a credential helper. */
	return entry && replace_entry(host, entry, err) < 0 ? -1 : 0;
}

int login_remove(const char *host, struct error *err)
{
	return replace_entry(host, NULL, err);
}

const char *login_elsewhere(const char *host)
{
	const char *runtime = path_in("XDG_RUNTIME_DIR");
	const char *settings = path_in("XDG_CONFIG_HOME") ?: path_join(caller()->home, ".config");
	const char *const files[] = {
		runtime ? path_join(runtime, "containers/auth.json")
			: pool_format("/run/containers/%u/auth.json", caller()->id.uid),
		path_join(settings, "containers/auth.json"),
	};

	for (size_t i = 0; i < COUNT(files) && !path_in("REGISTRY_AUTH_FILE"); i++) {
		json_auto_t *found = NULL;

		if (load(files[i], &found, IGNORED) == 0 && keys_for(found, host).count)
			return files[i];
	}
	return NULL;
}
