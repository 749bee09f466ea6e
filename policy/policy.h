/*
 * The policy: everything that the user asked of one run, from flags and files. Each value is
 * checked as it is taken, so the code behind this meets no malformed rule and no missing path.
 */
#pragma once

#include "policy/grants.h"
#include "policy/image_policy.h"
#include "policy/inner_paths.h"
#include "policy/limit_policy.h"
#include "policy/network_policy.h"
#include "policy/process_policy.h"
#include "policy/secret_policy.h"
#include "policy/syscall_policy.h"
#include "policy/tool_policy.h"
#include "policy/workspace_policy.h"

/* A host path whose contents reach the task: a grant, a file of variables, a script. */
struct exposure {
	const char *path; /* with every link resolved */
	const char *link; /* one on the way that a task could have made, or NULL */
	bool by_system;
};

enum { TIMEOUT_DEFAULT = -1, TIMEOUT_NONE = 0, GRACE_DEFAULT = -2 };

enum layer { LAYER_FLAGS, LAYER_SYSTEM, LAYER_USER, LAYER_REPOSITORY };

struct policy {
	const char *name;   /* NULL for the run id */
	const char *from;   /* NULL for HEAD */
	const char *resume; /* the task to go on in, or NULL for a new one */
	bool in_place;
	bool no_workspace;
	bool remove;
	bool quiet;
	enum wish terminal;
	bool detach;
	bool interactive;
	int64_t log_size;      /* bytes */
	int64_t idle_timeout;  /* milliseconds; 0 for none */
	int64_t keep;	       /* milliseconds; 0 for no bound */
	int64_t stop_grace;    /* milliseconds; -1 for never, or GRACE_DEFAULT */
	strings labels;	       /* KEY=VALUE; the last of a key counts */
	const char *name_file; /* of --cidfile, or NULL */
	struct limit_policy limits;
	struct image_policy image;
	struct process_policy process;
	LIST(struct grant) grants;
	LIST(struct grant) mirrors; /* their sources are paths of the workspace */
	strings hidden;
	strings hidden_if_there;		  /* a layer's, of paths that the host lacks now */
	strings scratch;			  /* the folders of --tmpfs */
	LIST(struct scratch_terms) scratch_terms; /* of each of them */
	const char *directory; /* where the command starts; NULL for the caller's folder */
	enum wish strict_read; /* only WISH_NO shows the rest of the host */
	bool user_namespaces;
	bool hard_links; /* are left as they are */
	struct syscall_policy seccomp;
	strings variables; /* NAME=VALUE; the last of a name counts */
	struct workspace_policy workspace;
	struct tool_policy tools;
	struct network_policy network;
	struct secret_policy secrets;
	strings probe_paths;
	struct url canary;
	const char *on_drain;
	strings drill_scripts;
	int64_t timeout;       /* milliseconds, or one of TIMEOUT_* */
	const char *file;      /* the last --policy, or NULL */
	strings layer_files;   /* which no task may change */
	const char *untrusted; /* a repository's file that was passed over, or NULL */
	size_t sealed_hides;   /* the first so many are the system's, and cannot be lifted */
	strings trusted_links; /* to what a layer hides, or to a policy with secrets */
	LIST(struct exposure) exposures;
	/* While options are read: */
	enum layer layer;
	struct spellings spelled;
	const char *paths_from; /* the folder that relative paths start in */
	const char *reading;	/* the policy file that they come from, or NULL */
};

/* Flags of `cordon run`, and keys of the policy file. */
extern const struct option policy_options[];

struct policy policy_defaults(void);
/* A path that an option gave. Not tidied: ".." behind a link is for the file system to resolve. */
const char *policy_absolute(const struct policy *policy, const char *path);
/* Takes the text of a policy file. */
int policy_take_text(struct policy *policy, const char *file, const char *text, struct error *err);
/* A copy whose lists can grow without the original's. */
struct policy policy_copy(const struct policy *policy);
/* Refuses options that contradict each other. */
int policy_check(const struct policy *policy, struct error *err);
/*
 * What shapes the walls, as "key = value" lines in a fixed order. It has the names of variables
 * but never their values, and nothing that tells one run of a policy from the next.
 */
strings policy_describe(const struct policy *policy);
/* Takes such lines back into a policy, but for the variables and --seccomp: they lack the text. */
int policy_restore(struct policy *policy, strings lines, struct error *err);
/* A short hash of that description. */
const char *policy_revision(const struct policy *policy);
