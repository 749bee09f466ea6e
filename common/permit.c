#include "common/permit.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

#define PERMIT_FORM "write METHOD /PATH, as in 'GET /repos/me/app/*'"
#define UNRESERVED TEXT_ALPHANUMERIC "-._~"

/* How often a chain of servers might decode a path. */
enum { DECODINGS_MOST = 3 };

/* The byte that "%XX" stands for, or -1. */
static int escaped_byte(const char *at)
{
	if (at[0] != '%' || !isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2]))
		return -1;
	return (int)strtol((char[]){ at[1], at[2], '\0' }, NULL, 16);
}

/* In place. Returns 1 if it decoded something, and -1 for a control character or overlong UTF-8. */
static int decode(char *text)
{
	char *end = text;
	int changed = 0;

	for (const char *at = text; *at; end++) {
		int byte = escaped_byte(at);

		if (byte >= 0 && (iscntrl(byte) || byte == 0xc0 || byte == 0xc1))
			return -1;
		*end = (char)(byte < 0 ? *at : byte);
		at += byte < 0 ? 1 : 3;
		changed |= byte >= 0;
	}
	*end = '\0';
	return changed;
}

/* Such as "..%2F" or "..;", in which one server sees a name and the next a step up. */
static bool may_hide_a_step(const char *path)
{
	char plain[TARGET_MOST + 1];
	int changed = 1;

	text_copy(plain, sizeof plain, path);
	for (int round = 0; changed > 0 && round <= DECODINGS_MOST; round++)
		changed = decode(plain);
	for (const char *at = plain; !changed && (at = strpbrk(at, "/\\")); at++) {
		size_t dots = strspn(at + 1, ".");

		if ((dots == 1 || dots == 2) && strchr("/\\;?# ", at[1 + dots]))
			return true;
	}
	return changed;
}

/* Copies up to the next "/" or "?", with one spelling for each byte. NULL for a broken escape. */
static char *copy_segment(const char **from, char *to)
{
	for (; **from && !strchr("/?", **from); (*from)++) {
		int byte = escaped_byte(*from);

		if (byte < 0 && **from == '%')
			return NULL;
		if (byte < 0) {
			*to++ = **from;
			continue;
		}
		if (byte && strchr(UNRESERVED, byte))
			*to++ = (char)byte;
		else
			for (int i = 0; i < 3; i++)
				*to++ = (char)toupper((unsigned char)(*from)[i]);
		*from += 2;
	}
	*to = '\0';
	return to;
}

static const char *find_stray_byte(const char *raw)
{
	if (raw[0] != '/')
		return "its target is not a path";
	if (strlen(raw) > TARGET_MOST)
		return "its target is over 16 KiB";
	for (const char *at = raw; *at; at++)
		if (!isgraph((unsigned char)*at) || *at == '#')
			return "its target has a byte that must be escaped";
	return raw[strcspn(raw, "\\?")] == '\\' ? "its path has a backslash" : NULL;
}

const char *target_normalise(const char *raw, struct target *target)
{
	const char *fault = find_stray_byte(raw);
	char *end = stpcpy(target->path, "/");

	target->query = NULL;
	while (!fault && *raw == '/') {
		/* Each segment starts behind the slash that the one before has left. */
		char *start = end[-1] == '/' ? end : stpcpy(end, "/");

		raw++;
		end = copy_segment(&raw, start);
		if (!end)
			return "its path has a broken %-escape";
		if (text_equal(start, "..") && start > target->path + 1)
			end = (char *)memrchr(target->path, '/',
					      (size_t)(start - target->path - 1)) +
			      1;
		else if (text_equal(start, "..") || text_equal(start, "."))
			end = start;
		*end = '\0';
	}
	if (fault)
		return fault;
	target->query = *raw ? raw + 1 : NULL;
	return may_hide_a_step(target->path) ? "servers differ on what its path means" : NULL;
}

static int parse_methods(const char *text, struct permit *permit, struct error *err)
{
	char *upper = pool_copy(text);

	for (char *at = upper; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	if (text_equal(text_trim(upper), "*"))
		return 0;
	permit->methods = text_words(upper);
	FOR_EACH (method, permit->methods) {
		if (!text_made_of(*method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-"))
			return fail(err, PERMIT_FORM);
		if (text_equal(*method, "TRACE"))
			return fail(err, "TRACE is never permitted, as its answer is the request");
	}
	return permit->methods.count ? 0 : fail(err, PERMIT_FORM);
}

int permit_parse(const char *text, struct permit *permit, struct error *err)
{
	const char *path = strchr(text, '/');
	const char *host = path;
	struct target target;

	*permit = (struct permit){ 0 };
	while (host && host > text && !isblank((unsigned char)host[-1]))
		host--;
	if (!host || host == text)
		return fail(err, PERMIT_FORM);
	TRY(parse_methods(pool_slice(text, (size_t)(host - text)), permit, err));
	if (host < path && !host_parse(host, (size_t)(path - host), &permit->host))
		return fail(err, "only a host's name can stand in front of the path, with no port");

	const char *fault = target_normalise(path, &target);

	if (fault)
		return fail(err, "%s", fault);
	permit->path = pool_copy(target.path);
	permit->query = target.query ? pool_copy(target.query) : NULL;
	permit->text = pool_format("%s %s%s%s%s",
				   permit->methods.count ? text_join(permit->methods, ",") : "*",
				   host_format(permit->host.name, 0).text, permit->path,
				   permit->query ? "?" : "", permit->query ? permit->query : "");
	return 0;
}

static bool is_boundary(const char *at)
{
	int byte = escaped_byte(at);

	return byte > 0 ? strchr("/\\?#%", byte) : strchr("/&;", *at);
}

/* A final "*" stands for all the rest, and any other for a part of one segment or parameter. */
static bool matches(const char *pattern, const char *text)
{
	const char *behind_star = NULL;
	const char *starred = NULL;

	while (!text_equal(pattern, "*") && (*pattern || *text)) {
		if (*pattern == '*') {
			behind_star = ++pattern;
			starred = text;
		} else if (*pattern == *text) {
			pattern++;
			text++;
		} else if (starred && !is_boundary(starred)) {
			pattern = behind_star;
			text = ++starred;
		} else {
			return false;
		}
	}
	return true;
}

static bool has_method(const struct permit *permit, const char *method)
{
	FOR_EACH (own, permit->methods)
		if (text_equal(*own, method) ||
		    (text_equal(*own, "GET") && text_equal(method, "HEAD")))
			return true;
	return !permit->methods.count && !text_equal(method, "TRACE");
}

bool permit_covers(const struct permit *permit, const char *method, const char *host,
		   const struct target *target)
{
	return has_method(permit, method) &&
	       (!permit->host.name[0] || text_equal(permit->host.name, host)) &&
	       matches(permit->path, target->path) &&
	       (!permit->query || matches(permit->query, target->query ? target->query : ""));
}
