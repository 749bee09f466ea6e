#include "tests/fuzz/harness.h"

#include "base/say.h"
#include "base/wire.h"
#include "common/writable.h"
#include "task/audit/reader.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { TARGETS_MOST = 64, MESSAGES_MOST = 8 };

struct state scratch;
int (*instead_of_running)(struct program program);

static struct target {
	const char *file;
	void (*run)(struct slice input);
} targets[TARGETS_MOST], *chosen;
/* libFuzzer's own calls are wrapped too, and must pass. */
static _Thread_local bool is_within_input;
static struct pool_block *kept; /* the newest of those that last */

int LLVMFuzzerInitialize(const int *count, char **const *words);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

void harness_enlist(const char *file, void (*target)(struct slice input))
{
	static size_t count;

	assert(count < TARGETS_MOST - 1);
	targets[count++] = (struct target){ file, target };
}

void keep_pool(void)
{
	kept = pool_scope_begin();
}

/* The folders above the scratch folder are there to be passed through. */
static bool exists(int folder, const char *path)
{
	if (!is_within_input || (folder != AT_FDCWD && path[0] != '/'))
		return true;

	const char *tidy = path[0] == '/' ? path_tidy(path, "/") : NULL;

	if (tidy && (path_within(tidy, scratch.path) || path_within(scratch.path, tidy) ||
		     path_within(tidy, pool_format("/proc/%d/ns", getpid())) ||
		     path_within(tidy, "/proc/self/ns")))
		return true;
	errno = ENOENT;
	return false;
}

WRAP(int, open, const char *path, int flags, mode_t mode)
{
	return exists(AT_FDCWD, path) ? __real_open(path, flags, mode) : -1;
}

WRAP(int, openat, int folder, const char *path, int flags, mode_t mode)
{
	return exists(folder, path) ? __real_openat(folder, path, flags, mode) : -1;
}

WRAP(int, open_without_links, int folder, const char *path, int flags, mode_t mode)
{
	return exists(folder, path) ? __real_open_without_links(folder, path, flags, mode) : -1;
}

WRAP(int, stat, const char *path, struct stat *about)
{
	return exists(AT_FDCWD, path) ? __real_stat(path, about) : -1;
}

WRAP(int, lstat, const char *path, struct stat *about)
{
	return exists(AT_FDCWD, path) ? __real_lstat(path, about) : -1;
}

WRAP(int, fstatat, int folder, const char *path, struct stat *about, int flags)
{
	return exists(folder, path) ? __real_fstatat(folder, path, about, flags) : -1;
}

WRAP(int, access, const char *path, int mode)
{
	return exists(AT_FDCWD, path) ? __real_access(path, mode) : -1;
}

WRAP(ssize_t, readlink, const char *path, char *text, size_t size)
{
	return exists(AT_FDCWD, path) ? __real_readlink(path, text, size) : -1;
}

WRAP(ssize_t, readlinkat, int folder, const char *path, char *text, size_t size)
{
	return exists(folder, path) ? __real_readlinkat(folder, path, text, size) : -1;
}

WRAP(char *, realpath, const char *path, char *resolved)
{
	return exists(AT_FDCWD, path) ? __real_realpath(path, resolved) : NULL;
}

WRAP(pid_t, fork, void)
{
	assert(!is_within_input);
	return __real_fork();
}

WRAP(int, kill, pid_t pid, int number)
{
	assert(!is_within_input);
	return __real_kill(pid, number);
}

WRAP(int, socket, int family, int type, int protocol)
{
	assert(family == AF_UNIX);
	return __real_socket(family, type, protocol);
}

WRAP(int, setenv, const char *name, const char *value, int replaces)
{
	assert(name && value);
	return is_within_input ? 0 : __real_setenv(name, value, replaces);
}

WRAP(int, program_run, struct program program, void *result, struct error *err)
{
	(void)result;
	return instead_of_running ? instead_of_running(program) : fail(err, "there is no program");
}

const char *text_of(struct slice input)
{
	return pool_copy(pool_slice(input.bytes, input.size));
}

struct rule rule_of(const char *text)
{
	struct rule rule;

	assert(rule_parse(text, &rule, IGNORED) == 0);
	return rule;
}

const char *scratch_file(const char *name, struct slice contents)
{
	assert(make_folders(path_parent(path_join(scratch.path, name)), 0700) == 0);

	autoclose int fd = open_without_links(scratch.folder, name, O_WRONLY | O_CREAT, 0600);

	/* Not O_TRUNC, after which ext4 writes the file out when it is closed. */
	assert(fd >= 0 && write_all(fd, contents.bytes, contents.size) == 0 &&
	       ftruncate(fd, (off_t)contents.size) == 0);
	return path_join(scratch.path, name);
}

bool read_part(struct slice *input, char stop, struct slice *part)
{
	*part = slice_of("");
	return input->size &&
	       (read_until(input, stop, part) || read_bytes(input, input->size, part));
}

bool read_message(struct slice *input, void *message, size_t size)
{
	struct slice part;

	if (!read_part(input, '|', &part))
		return false;
	memset(message, part.size ? part.bytes[part.size - 1] : 0, size);
	memcpy(message, part.bytes, part.size < size ? part.size : size);
	return true;
}

int channel_of(struct slice input, size_t size)
{
	char *message = pool_zeroed(size);
	autoclose int sender = -1;
	int receiver;

	assert(channel_open(&sender, &receiver) == 0);
	for (int i = 0; i < MESSAGES_MOST && read_message(&input, message, size); i++)
		assert(channel_send(sender, message, size) == 0);
	return receiver;
}

int wire_of(const char *kind, struct slice input)
{
	struct wire wire = wire_writer(kind);

	wire_bytes(&wire, (char *)input.bytes, input.size);
	return wire_seal(&wire, IGNORED);
}

void check_printable(const char *text)
{
	assert(text_equal(text_printable(text), text));
}

bool check_result(int result, const struct error *err)
{
	if (result >= 0)
		return true;
	assert(err->status && err->text[0] && memchr(err->text, '\0', sizeof err->text) &&
	       memchr(err->step, '\0', sizeof err->step));
	complain_of(err);
	return false;
}

bool check_copy(int file, int written)
{
	autoclose int again = written;
	size_t sizes[2];
	const char *original = read_rest(file, MIB(1), &sizes[0]);
	const char *copy = read_rest(again, MIB(1), &sizes[1]);

	assert(original && copy && sizes[0] == sizes[1]);
	return memcmp(original, copy, sizes[0]) == 0;
}

void check_log(void)
{
	struct audit_verdict verdict;

	assert(audit_verify(&scratch, NULL, &verdict, IGNORED) == 0 && !verdict.fault);
	scratch_file(AUDIT_LOG, slice_of(""));
	scratch_file(AUDIT_HEAD, slice_of(""));
}

static void check_said(const char *line)
{
	check_printable(pool_slice(line, strlen(line) - 1));
}

static void open_scratch(void)
{
	char *folder = pool_format("%s/scratch-XXXXXX", getenv("TMPDIR") ?: "/tmp");

	assert(mkdtemp(folder) && setenv("CORDON_STATE_DIR", folder, 1) == 0);
	assert(state_open(&scratch, IGNORED) == 0 && setenv("HOME", scratch.path, 1) == 0);
}

int LLVMFuzzerInitialize(const int *count, char **const *words)
{
	const char *file = pool_format("%s.c", getenv("FUZZ_TARGET") ?: "");

	(void)count;
	for (chosen = targets; chosen->file && !text_equal(path_name(chosen->file), file);)
		chosen++;
	if (!chosen->file) {
		complain("%s: set FUZZ_TARGET to the name of a target, such as policy", **words);
		exit(STATUS_FAILED);
	}
	open_scratch();
	say_into(check_said);
	/* These keep what they take from the pool. */
	caller();
	writable_reason("/");
	check_log();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	kept = pool_scope_begin();
	is_within_input = true;
	chosen->run((struct slice){ (const char *)bytes, size });
	is_within_input = false;
	pool_scope_end(&kept);
	return 0;
}
