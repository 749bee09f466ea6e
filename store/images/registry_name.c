#include "store/images/registry_name.h"

#include "store/images/digest.h"

#define DEFAULT_HOST "docker.io"
#define OFFICIAL "library/"
#define PATH_LETTERS TEXT_LOWER TEXT_DIGITS

enum { NAME_MOST = 255, TAG_MOST = 128 };

bool registry_host_is_valid(const char *host)
{
	const char *at = host;

	if (*at == '[') {
		at += 1 + strspn(at + 1, TEXT_HEX "ABCDEF:");
		if (at == host + 1 || *at++ != ']')
			return false;
	} else {
		do {
			size_t length = strspn(at, TEXT_ALPHANUMERIC "-");

			if (!length || at[0] == '-' || at[length - 1] == '-')
				return false;
			at += length;
		} while (*at == '.' && at++);
	}
	return !*at || (*at == ':' && text_made_of(at + 1, TEXT_DIGITS));
}

/* Words, with one of these between each two: a slash, a dot, one or two underscores, dashes. */
static bool is_repository(const char *at)
{
	for (;;) {
		size_t word = strspn(at, PATH_LETTERS);

		at += word;
		if (!word || !*at)
			return word > 0;
		if (*at == '-')
			at += strspn(at, "-");
		else if (strchr("/._", *at))
			at += text_after(at, "__") ? 2 : 1;
		else
			return false;
	}
}

static bool is_tag(const char *tag)
{
	return text_made_of(tag, TEXT_ALPHANUMERIC "_.-") && !strchr(".-", tag[0]) &&
	       strlen(tag) <= TAG_MOST;
}

/* Ends `text` at `at`, and returns what came behind it. */
static char *cut(char *at)
{
	if (!at)
		return NULL;
	*at = '\0';
	return at + 1;
}

static bool starts_with_host(const char *name)
{
	size_t first = strcspn(name, "/");

	return name[first] &&
	       (strspn(name, PATH_LETTERS "_-") < first || text_after(name, "localhost/"));
}

static int refuse(const char *text, const char *fault, struct error *err)
{
	return fail(err,
		    "'%.300s' is no image reference: %s; write [HOST/]NAME[:TAG], or a path that "
		    "starts with / or ./",
		    text, fault);
}

int registry_name_expand(const char *text, const char **full, struct error *err)
{
	char *name = pool_copy(text);
	const char *digest = cut(strchr(name, '@'));
	const char *host = starts_with_host(name) ? name : DEFAULT_HOST;
	char *repository = host == name ? cut(strchr(name, '/')) : name;
	const char *tag = repository ? cut(strchr(repository, ':')) : NULL;

	if (!registry_host_is_valid(host))
		return refuse(text, "its host is malformed", err);
	if (!repository || !is_repository(repository) ||
	    strlen(host) + strlen(repository) >= NAME_MOST)
		return refuse(text, "a name has lower-case words and at most 255 bytes", err);
	if (tag && !is_tag(tag))
		return refuse(text, "its tag is malformed", err);
	if (digest && !digest_is_valid(digest))
		return refuse(text, "a digest is sha256: and 64 hexadecimal digits", err);
	if (text_equal(host, "index." DEFAULT_HOST))
		host = DEFAULT_HOST;

	bool is_official = text_equal(host, DEFAULT_HOST) && !strchr(repository, '/');
	/* Beside a digest Docker ignores the tag, and skopeo refuses it. */
	const char *version = digest ? digest : tag;

	*full = pool_format("%s/%s%s%c%s", host, is_official ? OFFICIAL : "", repository,
			    digest ? '@' : ':', version ? version : "latest");
	return 0;
}

const char *registry_name_shorten(const char *full)
{
	const char *rest = text_after(full, DEFAULT_HOST "/");
	const char *official = rest ? text_after(rest, OFFICIAL) : NULL;

	if (official && !strchr(official, '/'))
		return official;
	return rest && !starts_with_host(rest) ? rest : full;
}
