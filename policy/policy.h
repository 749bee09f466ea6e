/*
 * The policy: what the user asked of a run that shapes its walls. Its normal form is hashed as
 * policy_rev. Each value is checked as it is taken (parser.h), so the code behind this meets no
 * malformed rule and no missing path.
 */
#pragma once

#include "common/flagged.h"
#include "common/options.h"
#include "common/path_pattern.h"
#include "policy/grants.h"
#include "policy/inner_paths.h"
#include "policy/limit_policy.h"
#include "policy/network_policy.h"
#include "policy/process_policy.h"
#include "policy/secret_policy.h"
#include "store/cache.h"

enum { TIMEOUT_DEFAULT = -1, TIMEOUT_NONE = 0 };

struct image_policy {
	const char *reference; /* NULL for the host's root; a path in it is absolute */
	const char *platform;  /* NULL for this machine's */
	bool writable;
};

/* The user's own profile. It is read once, so what is hashed is what is compiled. */
struct syscall_policy {
	const char *file; /* NULL for none */
	const char *text;
};

enum { COPY_RULES_MOST = 500 };

struct copy_rule {
	struct path_pattern pattern;
	bool negated;
	bool required; /* it is an error if it matches nothing */
};

typedef LIST(struct copy_rule) copy_rules;

struct workspace_policy {
	bool dirty;
	bool all_objects;
	bool hooks;
	strings copies; /* host paths, with every link resolved but a last one */
	copy_rules copy_patterns;
	copy_rules included; /* by a trusted .worktreeinclude */
	const char *setup;   /* a shell command, or NULL */
	strings setup_keys;  /* patterns; none for the manifests */
	struct flag_rules flags;
};

struct policy {
	bool in_place;
	bool no_workspace;
	int64_t idle_timeout; /* milliseconds; 0 for none */
	struct limit_policy limits;
	struct image_policy image;
	struct process_policy process;
	LIST(struct grant) grants;
	LIST(struct grant) mirrors; /* their sources are paths of the workspace */
	strings hidden;
	strings hidden_if_there;		  /* a layer's, of paths that the host lacks now */
	strings scratch;			  /* the folders of --tmpfs */
	LIST(struct scratch_terms) scratch_terms; /* of each of them */
	const char *directory;	   /* where the command starts; NULL for the caller's folder */
	enum tristate strict_read; /* only TRISTATE_NO shows the rest of the host */
	bool user_namespaces;
	bool hard_links; /* are left as they are */
	struct syscall_policy seccomp;
	strings variables; /* NAME=VALUE; the last of a name counts */
	struct workspace_policy workspace;
	LIST(struct cache) caches;
	strings profiles;
	const char *login_home; /* of `cordon login`: the host folder that has the agent's */
	struct network_policy network;
	struct secret_policy secrets;
	strings probe_paths;
	struct url canary;
	int64_t timeout;       /* milliseconds, or one of TIMEOUT_* */
	strings layer_files;   /* which no task may change */
	strings trusted_links; /* to what a layer hides, or to a policy with secrets */
};

struct policy policy_defaults(void);
/* A copy whose lists can grow without the original's. */
struct policy policy_copy(const struct policy *policy);
/*
 * For the run's --setup in the checkout `top`: with no uncommitted change, copy, login, delivered
 * secret or published port.
 */
struct policy policy_for_setup(const struct policy *run, const char *top);
/* Whether a profile passes NAME=VALUE, or that name with another value. */
bool tool_is_agents_variable(const char *variable);
/* Refuses two things at one place inside. */
int policy_check_places(const struct policy *policy, struct error *err);
/*
 * What shapes the walls, as "key = value" lines in a fixed order. It has the names of variables
 * but never their values, and nothing that tells one run of a policy from the next.
 */
strings policy_describe(const struct policy *policy);
/* A short hash of that description. */
const char *policy_revision(const struct policy *policy);
