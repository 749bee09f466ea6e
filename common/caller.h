/* Who is calling, and from where. */
#pragma once

#include "base/user.h"

struct caller {
	struct owner id;
	/* Root of the machine. Root of a rootless container is an ordinary user to the kernel. */
	bool is_root;
	const char *name;
	const char *home;	  /* $HOME or its stand-in, as spelled; it need not exist */
	const char *account_home; /* the home in /etc/passwd if the caller owns it, or NULL */
	const char *directory;	  /* the current folder, or NULL if it is gone */
	const char *origin;	  /* what that was before any caller_move() */
	const char *search_path;
};

/* Worked out once. It reads /etc/passwd itself: NSS would load libraries on every launch. */
const struct caller *caller(void);
/* Changes the current folder. Returns -1 and sets errno. */
int caller_move(const char *directory);
/* For a stored command line: its relative paths start in that folder, which need not exist. */
void caller_pretend(const char *directory);
/* To that folder, or to the nearest above it that is there and is no link. */
void caller_move_near(const char *folder);
/* Replaces `search_path`. */
void caller_search_only(const char *search_path);
/* For git, on a machine that has no address for the caller. */
const char *caller_stand_in_email(void);
