/*
 * What the targets share. While an input is handled, no file exists but those of a scratch folder,
 * and to start a process, send a signal or open an IP socket is a failure. Afterwards, what the
 * input took from the pool is freed.
 */
#pragma once

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/rule.h"
#include "base/text.h"
#include "common/program.h"
#include "common/state.h"
#include "helpers/proxy/reader.h"

#include <assert.h>

/* The Makefile reads each name from the first line of its WRAP. */
#define WRAP(type, name, ...)            \
	type __real_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

/* It is the caller's home, and a state folder. */
extern struct state scratch;
/* Stands in for program_run(), which fails without it. */
extern int (*instead_of_running)(struct program program);

void harness_enlist(const char *file, void (*target)(struct slice input));
/* What has been taken from the pool so far lasts. */
void keep_pool(void);
/* Up to its first NUL. */
const char *text_of(struct slice input);
struct rule rule_of(const char *text);
/* Makes the folders above it too. Returns its path. */
const char *scratch_file(const char *name, struct slice contents);
/* Up to the next `stop`, or all that is left. Returns false if nothing is. */
bool read_part(struct slice *input, char stop, struct slice *part);
/* Up to the next "|". Its last byte is repeated to fill the message, so texts often lack an end. */
bool read_message(struct slice *input, void *message, size_t size);
/* Returns a channel on which the first few such messages wait, and whose sender has gone. */
int channel_of(struct slice input, size_t size);
/* Returns a file for wire_reader(), in which the input follows the name of the build. */
int wire_of(const char *kind, struct slice input);

void check_printable(const char *text);
/* Returns whether `result` is a success. If not, checks that `err` is fit to be shown. */
bool check_result(int result, const struct error *err);
/* `written`, which it closes, must be as long as `file`. Returns whether they are the same. */
bool check_copy(int file, int written);
/* Checks that the audit log is a whole chain of records, and empties it. */
void check_log(void);
