/* What is read without git is what the real git says. */
#include "tests/unit/unit.h"

#include "base/files.h"
#include "base/path.h"
#include "worktree/host/plain_config.h"
#include "worktree/host/plain_refs.h"

static const char *shell(const char *folder, const char *script, size_t *size)
{
	const struct program program = {
		ARGUMENTS("sh", "-ec", script),
		ARGUMENTS("PATH=/usr/local/bin:/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1", "EMAIL=a@b",
			  "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a"),
		folder,
	};
	struct program_result result;
	struct error err;

	if (program_run(&program, &result, &err) < 0)
		fail_msg("%s", err.text);
	if (size)
		*size = result.output_size;
	return result.output;
}

static void assert_git_agrees(const char *folder, const char *text, strings settings)
{
	size_t size;

	assert_int_equal(replace_file(AT_FDCWD, path_join(folder, "config"), text), 0);

	const char *listed = shell(folder, "git config --file config --list -z", &size);

	assert_string_equal(text_join(settings, "|"),
			    text_join(text_split(listed, size, '\0'), "|"));
}

TEST(a_usual_configuration_is_plain)
{
	const char *text =
		"# top\n[Core] ; why\n\tBare\n  hooksPath=a b  # why\n\tempty =\n"
		"[remote \"Or.igin\"]\nurl = \" a;b\"c \n[alias]\nl = \"!a \\\"b\\\" \\\\n\\n\\t\"";
	strings settings = { 0 };

	assert_true(plain_config_parse(text, &settings));
	assert_int_equal(settings.count, 5);
	assert_git_agrees(unit_folder(), text, settings);
}

TEST(an_include_or_an_oddity_is_left_to_git)
{
	static const char *const texts[] = {
		"[include]\npath = a",
		"[IncludeIf \"gitdir:/\"]\npath = a",
		"[a]\nb = c\\\nd",
		"[a]b = c",
		"[a.b]\nc",
		"b = c",
		"[a]\nb = \"c",
		"[a]\r\nb",
		"[a \"\\\"\"]\nb",
	};

	for (size_t i = 0; i < COUNT(texts); i++)
		assert_false(plain_config_parse(texts[i], &(strings){ 0 }));
}

TEST(whatever_counts_as_a_plain_configuration_is_read_as_git_reads_it)
{
	static const char *const pieces[] = { "\nk=", "\nK-2 = ", "\n[b \"", "\"]", "\n[C]",
					      "\nk",  "\n",	  " ",	     " ",   "\t",
					      "\"",   "\"",	  "\\",	     "n",   "#",
					      ";",    "=",	  "\xc3",    "\v",  "." };
	const char *folder = unit_folder();
	uint32_t dice = 1;

	for (int compared = 0; compared < 300;) {
		const char *text = "[a]\nk=";
		strings settings = { 0 };

		for (int i = 0; i < 7; i++) {
			dice = dice * 1664525 + 1013904223;
			text = pool_format("%s%s", text, pieces[(dice >> 16) % COUNT(pieces)]);
		}
		if (!plain_config_parse(text, &settings))
			continue;
		assert_git_agrees(folder, text, settings);
		compared++;
	}
}

TEST(refs_are_listed_as_git_lists_them_or_left_to_it)
{
	static const char *const oddities[] = {
		"git branch \"caf$(printf '\\303\\251')\"",
		": >refs/heads/a.lock",
		": >refs/heads/empty",
		"git symbolic-ref refs/heads/dangling refs/heads/none",
		"ln -s b refs/heads/link",
		"echo junk >>packed-refs",
		"echo \" $(git rev-parse b)\" >refs/heads/indented",
		"truncate -s -1 packed-refs",
		"echo >>packed-refs",
		"echo '# remark' >>packed-refs",
		"echo '^junk' >>packed-refs",
		"echo 'junk refs/unlisted/a' >>packed-refs",
		"sed -i '/^\\^/p' packed-refs",
	};
	const char *folder = unit_folder();
	const char *git_dir = path_join(folder, ".git");
	const struct repository repository = { folder, git_dir, git_dir, "sha1", caller()->id };
	const strings settings = text_split("core.repositoryformatversion\n0", 30, '|');

	shell(folder,
	      "git init -q -b a; git commit -q --allow-empty -m 1; git branch b; git branch a-b/c; "
	      "git tag -am v v1.0; "
	      "git update-ref refs/remotes/o/a a; git update-ref refs/tagsx/a a; git pack-refs "
	      "--all; git commit -q --allow-empty -m 2; "
	      "git branch c/d; git symbolic-ref refs/remotes/o/HEAD refs/remotes/o/a; cp -a .git "
	      "plain",
	      NULL);
	assert_string_equal(plain_refs_list(&repository, settings),
			    shell(folder,
				  "git for-each-ref --format='%(objectname) %(refname)' refs/heads "
				  "refs/remotes refs/tags",
				  NULL));
	for (size_t i = 0; i < COUNT(oddities); i++) {
		shell(folder, pool_format("rm -r .git; cp -a plain .git; cd .git; %s", oddities[i]),
		      NULL);
		assert_null(plain_refs_list(&repository, settings));
	}
}
