/* Takes from an image's configuration the little that cordon uses. */
#include "helpers/unpack/unpack.h"

#include "base/path.h"
#include "base/text.h"
#include "common/patterns.h"
#include "common/string_list.h"

#include <limits.h>

/* Cut short at a NUL, it would mean something else. */
static const char *whole_text(const json_t *value)
{
	const char *text = json_string_value(value);

	return text && strlen(text) == json_string_length(value) ? text : NULL;
}

static bool is_unset(const json_t *value)
{
	return !value || json_is_null(value) ||
	       (json_is_string(value) && !json_string_length(value));
}

static int take_variables(const json_t *value, json_t **taken)
{
	strings variables = { 0 };

	FOR_EACH_ELEMENT (item, value) {
		const char *text = whole_text(item);

		if (text && text[0] != '=' && strchr(text, '='))
			APPEND(variables, text);
	}
	*taken = json_byte_list(variables);
	return json_is_array(value) && variables.count <= VARIABLES_MOST ? 0 : -1;
}

/* Docker takes a lone string for a list of one. */
static int take_words(const json_t *value, json_t **taken)
{
	size_t count = json_is_array(value) ? json_array_size(value) : 1;
	strings words = { 0 };

	for (size_t i = 0; i < count; i++) {
		const char *word =
			whole_text(json_is_array(value) ? json_array_get(value, i) : value);

		if (!word)
			return -1;
		APPEND(words, word);
	}
	*taken = json_byte_list(words);
	return 0;
}

static int take_text(const json_t *value, json_t **taken)
{
	const char *text = whole_text(value);

	if (!text || strlen(text) >= PATH_MAX)
		return -1;
	*taken = json_bytes(text);
	return 0;
}

static int take_directory(const json_t *value, json_t **taken)
{
	const char *text = whole_text(value);

	if (!text || strlen(text) >= PATH_MAX)
		return -1;
	*taken = json_bytes(path_tidy(text, "/"));
	return 0;
}

static int take_volumes(const json_t *value, json_t **taken)
{
	strings folders = { 0 };

	FOR_EACH_MEMBER (folder, nothing, value) {
		if (strlen(folder) >= PATH_MAX || folders.count == VOLUMES_MOST)
			return -1;
		APPEND(folders, path_tidy(folder, "/"));
	}
	*taken = json_byte_list(strings_sorted(folders));
	return 0;
}

/* As in Docker, what is no port is passed over. */
static int take_ports(const json_t *value, json_t **taken)
{
	strings ports = { 0 };

	FOR_EACH_MEMBER (port, nothing, value) {
		size_t digits = strcspn(port, "/");
		const char *protocol = port[digits] ? port + digits + 1 : "tcp";
		uint64_t number;

		if (text_to_number(pool_slice(port, digits), UINT16_MAX, &number) && number &&
		    name_matches(protocol, "tcp udp sctp"))
			APPEND(ports, pool_format("%u/%s", (unsigned)number, protocol));
	}
	*taken = json_byte_list(strings_sorted(ports));
	return 0;
}

static int take_labels(const json_t *value, json_t **taken)
{
	strings labels = { 0 };

	FOR_EACH_MEMBER (key, text, value)
		if (key[0] && !strchr(key, '=') && whole_text(text))
			APPEND(labels, pool_format("%s=%s", key, whole_text(text)));
	*taken = json_byte_list(strings_sorted(labels));
	return 0;
}

static const struct {
	const char *theirs;
	const char *ours;
	int (*take)(const json_t *value, json_t **taken);
} fields[] = {
	{ "Env", "environment", take_variables },
	{ "Entrypoint", "entrypoint", take_words },
	{ "Cmd", "command", take_words },
	{ "WorkingDir", "directory", take_directory },
	{ "User", "user", take_text },
	{ "StopSignal", "stop_signal", take_text },
	{ "Volumes", "volumes", take_volumes },
	{ "ExposedPorts", "exposed_ports", take_ports },
	{ "Labels", "labels", take_labels },
};

int config_describe(const struct manifest *manifest, struct platform wanted, json_t *description,
		    struct error *err)
{
	const json_t *settings = json_object_get(manifest->config, "config");
	struct platform own = platform_from_json(manifest->config);
	const char *created = json_peek_text(manifest->config, "created");

	if (!platform_suits(own, wanted))
		return fail(err,
			    "it is for %s, and not for %s; --platform %s takes it all the same",
			    platform_text(own), platform_text(wanted), platform_text(own));
	json_object_set_new(description, "digest", json_string(manifest->digest));
	json_object_set_new(description, "config_digest", json_string(manifest->config_digest));
	if (manifest->entries) {
		json_object_set_new(description, "tags", json_byte_list(manifest->tags));
		json_object_set_new(description, "entries",
				    json_integer((json_int_t)manifest->entries));
	}
	if (strlen(created) <= CREATED_MOST && text_made_of(created, TEXT_DIGITS "-+:.TZ"))
		json_object_set_new(description, "created", json_string(created));
	json_object_set_new(description, "platform",
			    json_bytes(platform_text(own.architecture[0] ? own : wanted)));
	for (size_t i = 0; i < COUNT(fields); i++) {
		const json_t *value = json_object_get(settings, fields[i].theirs);
		json_t *taken;

		if (is_unset(value))
			continue;
		if (fields[i].take(value, &taken) < 0)
			return fail(err, "its %s is of the wrong type, too long, or holds a NUL",
				    fields[i].theirs);
		json_object_set_new(description, fields[i].ours, taken);
	}
	return 0;
}
