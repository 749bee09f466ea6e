/* The configuration of a private git directory: an allowlist of the source's settings. */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

struct config_options {
	const char *object_format;
	const char *top; /* of the checkout */
	bool in_place;
	bool for_saving;     /* only what decides the content of a commit */
	bool may_have_token; /* so the task may be able to push over https */
	bool lfs;
	strings refused_filters;
	const char *refusal; /* the command that stands in for those */
	bool bare;
	bool reftables;
	/* Where its git finds the user's own rules; NULL if it has none. */
	const char *ignore_file;
	const char *attributes_file;
	strings more; /* cordon's own settings, which come last */
};

/* `settings` is the entries of `git config --list -z`. Returns the text of a config file. */
const char *config_for_task(strings settings, const struct config_options *options);
/* The same for the repositories that a task makes itself, of the user's global settings. */
const char *config_for_any_repository(strings settings);
/* The text of a file with just these settings. */
const char *config_text(strings settings);
bool config_carries(const char *key);
/* Whether that value of core.hooksPath names files of the checkout. */
bool config_hooks_are_in_checkout(const char *value, const char *top);
/* What git starts in the course of another command. An alias is asked for, as a Makefile is. */
bool config_is_command(const char *key);
/*
 * Appends to `used` what a task's launch and save need of `settings`, with no credential in a URL.
 * Returns false if that may still hold a secret, as in a filter's command.
 */
bool config_reduce(strings settings, strings *used);
/* Whether each of them is of a kind that is known to hold no credential. */
bool config_is_harmless(strings settings);
const char *url_without_credentials(const char *url);
