#include "tests/unit/unit.h"

#include "store/images/platform.h"
#include "store/images/reference.h"

#define SUM "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static struct reference parsed(const char *text)
{
	struct reference reference;
	struct error err;

	if (reference_parse(text, &reference, &err) < 0)
		fail_msg("%s", err.text);
	return reference;
}

/* The host that a name without one is asked of. */
static const char *usual_host(void)
{
	const char *full = parsed("a/b").location;

	return pool_slice(full, strcspn(full, "/"));
}

/* A ~ stands for that host. */
static const char *with_host(const char *text)
{
	const char *mark = strchr(text, '~');

	return mark ? pool_format("%.*s%s%s", (int)(mark - text), text, usual_host(), mark + 1)
		    : text;
}

TEST(names_are_completed_as_docker_completes_them)
{
	static const struct {
		const char *text, *full, *name;
	} cases[] = {
		{ "debian", "~/library/debian:latest", "debian:latest" },
		{ "docker://debian:12", "~/library/debian:12", "debian:12" },
		{ "~/debian:12", "~/library/debian:12", "debian:12" },
		{ "index.~/library/debian", "~/library/debian:latest", "debian:latest" },
		{ "library/a/b", "~/library/a/b:latest", "library/a/b:latest" },
		{ "team/a__b.c--d_e:V1._-", "~/team/a__b.c--d_e:V1._-", "team/a__b.c--d_e:V1._-" },
		{ "~/a.example/b", "~/a.example/b:latest", "~/a.example/b:latest" },
		{ "a.example/b", "a.example/b:latest", "a.example/b:latest" },
		{ "localhost/b", "localhost/b:latest", "localhost/b:latest" },
		{ "localhost:5000", "~/library/localhost:5000", "localhost:5000" },
		{ "Host/b:1", "Host/b:1", "Host/b:1" },
		{ "[::1]:5000/b:1", "[::1]:5000/b:1", "[::1]:5000/b:1" },
		{ "host:5000/a/b:1@" SUM, "host:5000/a/b@" SUM, "host:5000/a/b@" SUM },
		{ "docker://oci:1", "~/library/oci:1", "docker://oci:1" },
	};

	assert_non_null(strchr(usual_host(), '.'));
	for (size_t i = 0; i < COUNT(cases); i++) {
		struct reference reference = parsed(with_host(cases[i].text));

		assert_int_equal(reference.kind, REFERENCE_REGISTRY);
		assert_string_equal(reference.location, with_host(cases[i].full));
		assert_string_equal(reference.name, with_host(cases[i].name));
		assert_string_equal(parsed(reference.name).location, reference.location);
	}
}

TEST(malformed_references_are_refused)
{
	const char *const texts[] = {
		"",
		"-x",
		"--tls-verify=false/a",
		"docker://-x",
		"-a.example/b",
		"Debian",
		"a b",
		"a:",
		":1",
		"a:-1",
		"a:1:2",
		"a/",
		"a//b",
		"a/../b",
		"a___b",
		"a._b",
		"a@",
		"a@sha256:abc",
		"a@md5:00",
		"host:/a",
		"host:x/a",
		"a..example/b",
		"[]/a",
		"[::1/a",
		"a\n",
		"oci:",
		"oci::1",
		"oci:a:",
		"docker://",
		"docker-daemon:a",
		pool_format("%0256d", 0),
		pool_format("a:%0129d", 0),
	};
	struct reference reference;

	for (size_t i = 0; i < COUNT(texts); i++)
		if (reference_parse(texts[i], &reference, IGNORED) == 0)
			fail_msg("'%s' was taken for %s", texts[i], reference.location);
}

TEST(local_references_split_at_their_first_colon)
{
	struct reference saved = parsed("docker-archive:a.tar:host:5000/b:1");

	assert_int_equal(saved.kind, REFERENCE_DOCKER_ARCHIVE);
	assert_string_equal(saved.location, "a.tar");
	assert_string_equal(saved.tag, "host:5000/b:1");
	assert_int_equal(parsed("oci:a").kind, REFERENCE_LAYOUT);
	assert_null(parsed("oci-archive:a").tag);
	assert_string_equal(parsed("./a:b").location, "./a:b");
	assert_int_equal(parsed("../a").kind, REFERENCE_PATH);
	assert_int_equal(parsed(SUM).kind, REFERENCE_DIGEST);
}

TEST(platforms_have_one_spelling)
{
	static const char *const cases[][2] = {
		{ "x86_64", "linux/amd64" },
		{ "linux/aarch64/v8", "linux/arm64" },
		{ "linux/arm/v7", "linux/arm/v7" },
		{ "windows/amd64", "windows/amd64" },
		{ "", NULL },
		{ "linux/", NULL },
		{ "a/b/c/d", NULL },
		{ "--a/b", NULL },
	};
	struct platform platform;

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_int_equal(platform_parse(cases[i][0], &platform, IGNORED),
				 cases[i][1] ? 0 : -1);
		if (cases[i][1])
			assert_string_equal(platform_text(platform), cases[i][1]);
	}
}

TEST(the_exact_variant_is_chosen_before_others)
{
	json_auto_t *entries = json_pack("[{s{ss ss}} {s{ss ss ss}} {s{ss ss}}]", "platform", "os",
					 "unknown", "architecture", "unknown", "platform", "os",
					 "linux", "architecture", "amd64", "variant", "v3",
					 "platform", "os", "linux", "architecture", "amd64");

	assert_ptr_equal(platform_choose(entries, (struct platform){ "linux", "amd64", "" }),
			 json_array_get(entries, 2));
	assert_ptr_equal(platform_choose(entries, (struct platform){ "linux", "amd64", "v3" }),
			 json_array_get(entries, 1));
	assert_null(platform_choose(entries, (struct platform){ "linux", "arm64", "" }));
}
