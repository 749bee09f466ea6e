/* JSON values, as the Go values that Docker has in their place. */
#include "base/text.h"
#include "cli/docker/template/template.h"
#include "common/patterns.h"

#include <ctype.h>

/* By a field's name. Any other object is a struct, and any other null is a pointer. */
static const char *const shapes[] = {
	[SHAPE_LIST] = "Args Binds CapAdd CapDrop Cmd Entrypoint Env OnBuild Shell Ulimits",
	[SHAPE_MAP] = "ExposedPorts Networks Runtimes Volumes",
	[SHAPE_MAP_OF_TEXTS] = "Attributes Details Label Labels Options Tmpfs labels",
	[SHAPE_MAP_OF_LISTS] = "PortBindings Ports",
};

/* Fields that Docker's structs have, and that its JSON leaves out while they are empty. */
static const struct {
	const char *beside; /* a field by which the struct is known */
	const char *names;
	bool is_text;
} omitted[] = {
	{ "Running", "Health" },
	{ "Cmd", "ExposedPorts Healthcheck OnBuild Shell StopTimeout Volumes" },
	{ "Cmd", "StopSignal", true },
	{ "Destination", "Driver Name", true },
	{ "HostConfig", "SizeRootFs SizeRw" },
	{ "NetworkMode", "Tmpfs" },
};

static enum shape shape_of(const char *name)
{
	for (size_t i = SHAPE_LIST; i < COUNT(shapes); i++)
		if (name_matches(name, shapes[i]))
			return (enum shape)i;
	return SHAPE_PLAIN;
}

static bool is_map(struct value value)
{
	return value.shape >= SHAPE_MAP && (json_is_object(value.json) || json_is_null(value.json));
}

bool value_is_true(struct value value)
{
	const json_t *json = value.json;

	return json_is_true(json) || json_number_value(json) != 0 || json_string_length(json) ||
	       json_array_size(json) || json_object_size(json);
}

const char *value_kind(struct value value)
{
	static const char *const kinds[] = {
		[JSON_OBJECT] = "a map",    [JSON_ARRAY] = "a list",
		[JSON_STRING] = "a string", [JSON_INTEGER] = "an integer",
		[JSON_REAL] = "a fraction", [JSON_TRUE] = "a boolean",
		[JSON_FALSE] = "a boolean", [JSON_NULL] = "nil",
	};

	return value.json ? kinds[json_typeof(value.json)] : "nil";
}

strings value_keys(struct value object)
{
	strings keys = { 0 };

	FOR_EACH_MEMBER (key, member, object.json)
		APPEND(keys, key);
	strings_sort_unique(&keys);
	return keys;
}

static struct value member_of(struct value object, const char *key)
{
	return (struct value){ .json = json_object_get(object.json, key),
			       .shape = !is_map(object)			     ? shape_of(key)
					: object.shape == SHAPE_MAP_OF_LISTS ? SHAPE_LIST
									     : SHAPE_PLAIN };
}

struct value value_member(struct template_run *run, struct value object, const char *key)
{
	struct value member = member_of(object, key);

	if (!member.json && object.shape == SHAPE_MAP_OF_TEXTS)
		return template_keep(run, json_string(""), false);
	if (!member.json && object.shape == SHAPE_MAP_OF_LISTS)
		member.json = json_null();
	return member;
}

/* Go's names differ from JSON's in their case: ID and Id, HostIP and HostIp, Time and time. */
static const char *key_for(const json_t *object, const char *name)
{
	if (!json_object_get(object, name) && isupper((uint8_t)name[0]))
		FOR_EACH_MEMBER (key, member, object)
			if (strcasecmp(key, name) == 0)
				return key;
	return name;
}

int value_field(struct template_run *run, struct value *value, const char *name, struct error *err)
{
	const struct value whole = *value;

	*value = member_of(whole, is_map(whole) ? name : key_for(whole.json, name));
	if (value->json || !whole.json || is_map(whole))
		return 0;
	if (!json_is_object(whole.json))
		return fail(err, "%s has no field %.40s", value_kind(whole), name);
	for (size_t i = 0; i < COUNT(omitted); i++) {
		if (!json_object_get(whole.json, omitted[i].beside) ||
		    !name_matches(name, omitted[i].names))
			continue;
		value->json = omitted[i].is_text ? template_keep(run, json_string(""), false).json
						 : json_null();
		return 0;
	}
	error_set(err, STATUS_FAILED, 0, "there is no field %.40s; there are %s", name,
		  text_join(value_keys(whole), ", "));
	err->code = ENOENT;
	return -1;
}

/* With the fewest digits that mean the same. */
static const char *real_text(double real)
{
	const char *text = "";
	int digits = 0;

	do
		text = pool_format("%.*e", digits++, real);
	while (digits < 17 && strtod(text, NULL) != real);

	long power = strtol(strchr(text, 'e') + 1, NULL, 10);

	if (power < -4 || power >= 6)
		return text;
	return pool_format("%.*f", digits - 1 > power ? digits - 1 - (int)power : 0, real);
}

static const char *show_plainly(struct value value, const void *context)
{
	const char *text = json_string_value(value.json);

	(void)context;
	if (text)
		return value.is_own ? pool_copy(text) : text_printable(text);
	if (json_is_integer(value.json))
		return pool_format("%lld", json_integer_value(value.json));
	if (json_is_real(value.json))
		return real_text(json_real_value(value.json));
	return json_is_true(value.json) ? "true" : json_is_false(value.json) ? "false" : "<nil>";
}

/* It recurs no deeper than jansson has read. */
const char *value_text_by(struct value value, value_shower *show, const void *context)
{
	strings parts = { 0 };

	if (is_map(value)) {
		FOR_EACH (key, value_keys(value)) {
			json_auto_t *name = json_text(*key);

			APPEND(parts,
			       pool_format("%s:%s", show((struct value){ .json = name }, context),
					   value_text_by(member_of(value, *key), show, context)));
		}
		return pool_format("map[%s]", text_join(parts, " "));
	}
	if (json_is_object(value.json)) {
		FOR_EACH_MEMBER (key, member, value.json)
			APPEND(parts, value_text_by(member_of(value, key), show, context));
		return pool_format("{%s}", text_join(parts, " "));
	}
	if (!json_is_array(value.json) && !(json_is_null(value.json) && value.shape == SHAPE_LIST))
		return show(value, context);
	FOR_EACH_ELEMENT (element, value.json)
		APPEND(parts,
		       value_text_by((struct value){ .json = element, .is_own = value.is_own },
				     show, context));
	return pool_format("[%s]", text_join(parts, " "));
}

const char *value_text(struct value value)
{
	return value_text_by(value, show_plainly, NULL);
}

const char *text_go_quoted(const char *text)
{
	static const char special[] = "\a\b\f\n\r\t\v\\\"";
	static const char letters[] = "abfnrtv\\\"";
	char *quoted = pool_zeroed(2 * strlen(text) + 1);

	for (char *end = quoted; *text; text++) {
		const char *known = strchr(special, *text);

		if (known)
			*end++ = '\\';
		*end++ = *(known ? letters + (known - special) : text);
	}
	return pool_format("\"%s\"", text_printable(quoted));
}
