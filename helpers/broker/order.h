/* The broker's order (see protocol.h), as it holds it. */
#pragma once

#include "common/json.h"
#include "helpers/broker/protocol.h"
#include "helpers/broker/substitution.h"

#include <openssl/types.h>

struct site {
	struct rule rule;
	const char *authorities_file;
	const char *authorities; /* its text */
	X509_STORE *trust;	 /* made of that when it is first needed */
};

struct credential {
	const char *name;
	const char *placeholder;
	const char *value; /* NULL until the probes have held */
	rule_list hosts;
	strings headers;
	permit_list permits;
};

struct order {
	LIST(struct site) sites;
	LIST(struct credential) credentials;
	struct disguise *disguises;
};

/* It reads the files that the order names. */
int order_read(const json_t *object, struct order *order, struct error *err);
void order_take_value(struct order *order, struct credential *credential, const char *value);
