#include "policy/plan/installed.h"

#include "base/files.h"
#include "base/look.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/grants.h"

#include <sys/stat.h>

/* Each folder in these is one package, if root owns it. */
static const char *const package_roots[] = { "/opt", "/snap" };

/* What ordinary tools read, whoever owns it. None is a service's data. */
static const char *const known_places[] = {
	/* The tool cache of GitHub's and Azure's hosted runners, which is the runner's own. */
	"/opt/hostedtoolcache",
	/* Graphics and CUDA drivers on NixOS; /usr/local on OSTree; Guix's profiles. */
	"/run/opengl-driver",
	"/var/usrlocal",
	"/var/guix/profiles",
	/* Package databases */
	"/var/db/pkg",
	"/var/lib/alternatives",
	"/var/lib/apt/lists",
	"/var/lib/dpkg",
	"/var/lib/pacman",
	"/var/lib/rpm",
	/* What packages generate when they are installed */
	"/var/cache/fontconfig",
	"/var/cache/man",
	"/var/lib/aspell",
	"/var/lib/ca-certificates",
	"/var/lib/gems",
	"/var/lib/ghc",
	"/var/lib/ghostscript",
	"/var/lib/sgml-base",
	"/var/lib/texmf",
};

static bool look(const char *path, struct statx *about)
{
	return look_without_waiting(AT_FDCWD, path, STATX_TYPE | STATX_UID, about) == 0;
}

/* In a user namespace, root's files have whichever number its "/" has. */
static bool is_roots(const struct statx *about)
{
	struct statx root;

	return about->stx_uid == 0 || (look("/", &root) && about->stx_uid == root.stx_uid);
}

static bool is_package(const char *path, strings users)
{
	struct statx about;

	return look(path, &about) && S_ISDIR(about.stx_mode) && is_roots(&about) &&
	       !path_holds_any(path, users) && !path_within_any(path, users);
}

static void add_packages(installed_places *places, const char *spelled, strings users)
{
	const char *root = path_resolve(spelled);
	strings names = { 0 };
	struct statx about;

	if (!root || list_folder(AT_FDCWD, root, &names) < 0)
		return;
	if (!text_equal(root, spelled))
		APPEND(*places, (struct pair){ spelled, root });
	FOR_EACH (name, names) {
		const char *path = path_join(root, *name);
		bool is_link = look(path, &about) && S_ISLNK(about.stx_mode) && is_roots(&about);
		const char *real = is_link ? path_resolve(path) : path;

		/* A link shows nothing by itself. One that leads elsewhere is left to PATH. */
		if (is_link ? real && (path_beneath(real, root) || is_in_a_system_folder(real))
			    : is_package(path, users))
			APPEND(*places, (struct pair){ path, real });
	}
}

installed_places installed_software(strings users)
{
	installed_places places = { 0 };

	for (size_t i = 0; i < COUNT(package_roots); i++)
		add_packages(&places, package_roots[i], users);
	for (size_t i = 0; i < COUNT(known_places); i++) {
		const char *real = path_resolve(known_places[i]);

		if (!real || path_holds_any(real, users))
			continue;
		if (!is_in_a_system_folder(real))
			APPEND(places, (struct pair){ real, real });
		if (!text_equal(real, known_places[i]))
			APPEND(places, (struct pair){ known_places[i], real });
	}
	return places;
}
