/* The [secret NAME] sections of a policy, and which of them a run has chosen. They hold no value.
 */
#pragma once

#include "base/rule.h"
#include "base/text.h"
#include "common/permit.h"

enum {
	SECRET_NAME_MOST = 64,
	SECRETS_CHOSEN_MOST = 32,
	BROKERED_HOSTS_MOST = 32, /* of all that are chosen */
	SECRET_MOST = 64 << 10,
	BROKERED_SECRET_LEAST = 6,
	BROKERED_SECRET_MOST = 8 << 10,
	PASSIVE_SECRET_LEAST = 4,
	/* A shorter one is a dummy for a local server, and may well be a word of other text. */
	API_KEY_LEAST = 12,
};

/* In front of a section's keys where a policy is one list of lines: secret.NAME.KEY. */
#define SECRET_KEY_PREFIX "secret."

/* In front of the text of a secret's host that is spoken to without TLS. */
#define PLAIN_SCHEME "http://"

static inline bool secret_host_is_plain(const struct rule *host)
{
	return text_after(host->text, PLAIN_SCHEME);
}

enum delivery { DELIVER_UNSAID, DELIVER_BROKER, DELIVER_ENV, DELIVER_FILE };

struct secret {
	const char *name;	 /* and that of its variable inside */
	const char *policy_file; /* that defines it, or NULL */
	bool by_system;
	/* One of these three is set. */
	const char *variable;
	const char *file;
	const char *mint;
	const char *revoke;
	int64_t lifetime; /* milliseconds; 0 for the task's timeout */
	enum delivery delivery;
	/* For the broker: */
	rule_list hosts; /* each with its port */
	strings headers;
	permit_list permits;
	const char *git_user;
	const char *authorities; /* a file; NULL for the machine's */
	/* It only takes a variable's place, as a profile's keys do, and so allows no host. */
	bool is_passive;
};

typedef LIST(struct secret) secret_list;

struct secret_policy {
	secret_list defined;
	strings chosen;
	strings files; /* that the sections take values from, with every link resolved */
};

struct policy;

/* Those that are chosen, but for the broker's where there is no network. */
secret_list secrets_in_effect(const struct policy *policy);
/* The same without the passive ones. */
secret_list secrets_active(const struct policy *policy);
