/*
 * Options, from flags and from files, are taken one at a time into a parser. It yields a policy and
 * an invocation; the rest of it is what only a later option or the final check has a use for.
 */
#pragma once

#include "common/pair.h"
#include "policy/invocation.h"
#include "policy/policy.h"

/* A host path whose contents reach the task: a grant, a file of variables, a script. */
struct exposure {
	const char *path; /* with every link resolved */
	const char *link; /* one on the way that a task could have made, or NULL */
	bool by_system;
};

enum layer { LAYER_FLAGS, LAYER_SYSTEM, LAYER_USER, LAYER_REPOSITORY };

struct policy_parser {
	struct policy policy;
	struct invocation invocation;
	enum layer layer;
	const char *paths_from;	       /* the folder that relative paths start in */
	const char *reading;	       /* the policy file that the options come from, or NULL */
	const char *untrusted;	       /* a repository's file that was passed over, or NULL */
	const char *untrusted_include; /* the same for a .worktreeinclude */
	bool has_chosen_place;	       /* in-place was set, to true or to false */
	size_t sealed_hides; /* the first so many are the system's, and cannot be lifted */
	LIST(struct exposure) exposures;
	struct spellings spelled;
	LIST(struct group_use) group_uses;
	LIST(struct pair) passed_on; /* each variable that a profile has added, and which did */
	strings inherited; /* the names of those that are to be the caller's, set or not */
};

/* Flags of `cordon run`, and keys of the policy file. Their settings are a struct policy_parser. */
extern const struct option policy_options[];

/* Where the relative paths of flags start. */
const char *parser_start_folder(void);
struct policy_parser parser_defaults(void);
/* A copy that can take more options without changing the original. */
struct policy_parser parser_copy(const struct policy_parser *parser);
/* A path that an option gave. Not tidied: ".." behind a link is for the file system to resolve. */
const char *policy_absolute(const struct policy_parser *parser, const char *path);
/* Takes the text of a policy file. */
int policy_take_text(struct policy_parser *parser, const char *file, const char *text,
		     struct error *err);
/*
 * Takes policy_describe()'s lines back, but for the variables and --seccomp, which lack the text,
 * and a .worktreeinclude's.
 */
int policy_restore(struct policy_parser *parser, strings lines, struct error *err);
/* After the last option: brokers the profiles' keys, and refuses options that contradict others. */
int policy_check(struct policy_parser *parser, struct error *err);
