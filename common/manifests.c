#include "common/manifests.h"

#include "base/path.h"
#include "common/patterns.h"

#include <string.h>

const char manifest_names[] =
	/* JavaScript */
	"package.json package-lock.json npm-shrinkwrap.json .npmrc yarn.lock .yarnrc .yarnrc.yml "
	"pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.?js bun.lock bun.lockb bunfig.toml deno.json "
	"deno.jsonc deno.lock .nvmrc .node-version .bun-version "
	/* Python */
	"pyproject.toml setup.py setup.cfg requirements*.txt *-requirements.txt constraints*.txt "
	"pylock*.toml Pipfile Pipfile.lock poetry.lock poetry.toml pdm.lock uv.lock uv.toml "
	"environment.yml environment.yaml pixi.toml pixi.lock .python-version "
	/* Rust and Go */
	"Cargo.toml Cargo.lock rust-toolchain rust-toolchain.toml go.mod go.sum go.work "
	"go.work.sum "
	".go-version "
	/* Java */
	"pom.xml maven-wrapper.properties build.gradle* settings.gradle* gradle.properties "
	"gradle.lockfile gradle-wrapper.properties *.versions.toml .java-version .sdkmanrc "
	/* Ruby and PHP */
	"Gemfile Gemfile.lock *.gemspec .ruby-version composer.json composer.lock "
	/* C and C++ */
	"CMakeLists.txt CMakePresets.json meson.build configure.ac conanfile.* conan.lock "
	"vcpkg.json "
	/* Any language */
	".tool-versions mise.toml .mise.toml mise.lock flake.nix flake.lock";

static const char with_folder[] =
	".cargo/config .cargo/config.toml .bundle/config requirements/*.txt patches/*.patch";

bool is_manifest(const char *path)
{
	const char *name = path_name(path);
	const char *above = name > path ? memrchr(path, '/', (size_t)(name - path - 1)) : NULL;

	return name_matches(name, manifest_names) ||
	       name_matches(above ? above + 1 : path, with_folder);
}
