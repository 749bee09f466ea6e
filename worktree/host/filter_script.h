/*
 * The shell script through which a lent filter runs, for the task's git and for cordon's. git would
 * store the plain text if a filter that is not required fails, and so would a filter that finds no
 * key and says nothing. The script tells those from success, and then acts as the refusing filter.
 */
#pragma once

/* In a private git directory and in origin/. */
#define FILTER_SCRIPT "cordon/filter.sh"
/* In a private git directory: a folder for each filter, by its number, with the script's notes. */
#define FILTER_NOTES "cordon/filtered"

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
