/* Named groups of hosts, for --allow @NAME: those that cordon knows, and those of a policy. */
#pragma once

#include "base/rule.h"

struct group_member {
	const char *group;
	struct rule rule;
};

typedef LIST(struct group_member) group_members;

/* Those that are built in, each with its @. */
strings group_names(void);
/* Appends what `text` stands for: one rule, or a group's. `defined` is the policy's own. */
int group_expand(group_members defined, const char *text, rule_list *rules, struct error *err);
/* Reads NAME=HOST,HOST... */
int group_parse(group_members defined, const char *text, const char **name, rule_list *rules,
		struct error *err);
