/*
 * The shell script through which a lent filter runs, for the task's git and for cordon's. git would
 * store the plain text if a filter that is not required fails, and so would a filter that finds no
 * key and says nothing. The script tells those from success, and then acts as the refusing filter,
 * which is a second script.
 */
#pragma once

/* In a private git directory and in origin/. */
#define FILTER_SCRIPT "cordon/filter.sh"
/* In a private git directory: a folder for each filter, by its number, with the script's notes. */
#define FILTER_NOTES "cordon/filtered"
/* In a private git directory: the refusing filter, which takes a path of the checkout. */
#define REFUSING_FILTER "refusing-filter"
/* Beside it and in origin/: "BLOB PATH" for each filtered file that --copy brought in the clear. */
#define COPIED_IN_CLEAR "copied-in-clear"
/* Among the filters' notes: each path that it has refused, ended by a NUL. */
#define REFUSED_PATHS FILTER_NOTES "/refused"

/*
 * It is read with `.`, after these are set:
 *
 *	step	clean or smudge
 *	path	the file
 *	run	a function that is the user's command; or `process`, the text of such a one
 *	trust	an enum filter_trust
 *	notes	its folder of notes
 *	refuse	a function that takes over when cleaning fails
 *	strict	not empty if a smudge that fails must not give the file as it is stored
 */
extern const char filter_script[];
/* The clean filter that a task's git has in place of each withheld one. */
extern const char refusing_filter_script[];
