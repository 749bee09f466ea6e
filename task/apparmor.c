#include "task/apparmor.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"

#define SWITCH "apparmor_restrict_unprivileged_userns"
#define USUAL_PLACE "/usr/local/bin/cordon"

static const char *own_label(void)
{
	return read_setting("/proc/self/attr/apparmor/current");
}

const char *apparmor_confinement(void)
{
	/* The restriction itself puts a process in a new user namespace under that profile. */
	if (!text_ends_with(own_label(), " (enforce)") ||
	    strstr(own_label(), "unprivileged_userns"))
		return NULL;
	return pool_format("cordon runs under the AppArmor profile %s, which has to allow user "
			   "namespaces and mounts (Docker: --security-opt apparmor=unconfined "
			   "--security-opt seccomp=unconfined)",
			   own_label());
}

/* The profile is named for the path, so that another copy of cordon does not replace it. */
static const char *profile_name(const char *program)
{
	char *name = pool_format("cordon%s", program);

	for (char *at = name; *at; at++)
		if (!strchr(TEXT_ALPHANUMERIC "_-", *at))
			*at = '.';
	return name;
}

static const char *grant_to(const char *program)
{
	return pool_format("profile %s \"%s\" flags=(unconfined) { userns, }",
			   profile_name(program), program);
}

/* cordon itself makes no user namespace, and gets no grant that git or a hook could inherit. */
const char *apparmor_profile(const char *cordon)
{
	return pool_format("abi <abi/4.0>, %s %s", grant_to(pool_format("%s-walls", cordon)),
			   grant_to(pool_format("%s-unpack", cordon)));
}

static const char *profile_commands(const char *program)
{
	const char *file = path_join("/etc/apparmor.d", profile_name(program));

	return pool_format("echo '%s' | sudo tee %s && sudo apparmor_parser -r %s",
			   apparmor_profile(program), file, file);
}

/* A wildcard in the path would let other programs have the profile too. */
static bool fits_a_profile(const char *program)
{
	return strlen(program) < 200 && !strpbrk(program, "*?[]{}^,@#\"'\\") &&
	       text_equal(program, text_printable(program));
}

const char *apparmor_restriction(void)
{
	const char *self = path_resolve("/proc/self/exe");
	const char *program = self ? path_join(path_parent(self), "cordon") : NULL;

	/* It spares root, and a program with a profile answers to that. */
	if (!text_equal(read_setting("/proc/sys/kernel/" SWITCH), "1") || caller()->is_root ||
	    apparmor_confinement())
		return NULL;
	return pool_format(
		"AppArmor restricts user namespaces: %s `%s`, or allow them to every "
		"program with 'sudo sysctl kernel." SWITCH "=0'",
		program && fits_a_profile(program)
			? "allow them to cordon's two programs that make them with"
			: "install cordon as " USUAL_PLACE " and allow them to that with",
		profile_commands(program && fits_a_profile(program) ? program : USUAL_PLACE));
}
