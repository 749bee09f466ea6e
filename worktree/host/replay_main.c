/* cordon --replay: what git on the host starts in the place of a filter or a merge driver. */
#include "worktree/host/replay.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "common/json.h"
#include "worktree/host/packets.h"

#include <sha2.h>

enum { STATUS_CONFLICT = 1 };

struct asking {
	int folder;
	uint64_t driver;
	enum action action;
	const char *path;
	strings labels;
	bool has_command; /* if not, git passes the file through */
};

static const char *named(const char *key, const char *ending)
{
	return pool_format("%s.%s", key, ending);
}

static bool has(const struct asking *asking, const char *name)
{
	return file_exists(asking->folder, name);
}

static json_t *describe(const struct asking *asking)
{
	return json_pack("{so si sI so}", "path", json_bytes(asking->path), "action",
			 (int)asking->action, "driver", (json_int_t)asking->driver, "labels",
			 json_byte_list(asking->labels));
}

/* NULL if an input cannot be read. */
static const char *key_of(const struct asking *asking, const int *inputs, size_t count)
{
	static uint8_t bytes[1 << 16];
	char digest[SHA256_DIGEST_STRING_LENGTH];
	json_auto_t *description = describe(asking);
	const char *line = json_line(description);
	SHA2_CTX hash;

	if (!line)
		return NULL;
	SHA256Init(&hash);
	SHA256Update(&hash, (const uint8_t *)line, strlen(line));
	for (size_t i = 0; i < count; i++) {
		off_t size = 0;
		ssize_t got;

		for (; (got = pread(inputs[i], bytes, sizeof bytes, size)) > 0; size += got)
			SHA256Update(&hash, bytes, (size_t)got);
		if (got < 0)
			return NULL;
		SHA256Update(&hash, (const uint8_t *)&size, sizeof size);
	}
	return pool_copy(SHA256End(&hash, digest));
}

static int note(const struct asking *asking, const char *key)
{
	json_auto_t *record = describe(asking);
	autoclose int asked =
		open_without_links(asking->folder, REPLAY_ASKED, O_RDWR | O_APPEND | O_CREAT, 0600);

	json_object_set_new(record, "key", json_string(key));
	return asked < 0 ? -1 : json_append_line(asked, record);
}

/* Not by a link, which some file systems lack. */
static int keep(const struct asking *asking, int input, const char *name)
{
	return has(asking, name) ? 0 : replay_copy(input, asking->folder, name);
}

static int answer_merge(struct asking *asking, const char *const *files)
{
	autoclose int base = open(files[INPUT_BASE], O_RDONLY | O_CLOEXEC);
	autoclose int ours = open(files[INPUT_OURS], O_RDONLY | O_CLOEXEC);
	autoclose int theirs = open(files[INPUT_THEIRS], O_RDONLY | O_CLOEXEC);
	const int inputs[INPUTS] = { base, ours, theirs };
	const char *key = key_of(asking, inputs, INPUTS);

	if (!key)
		return -1;

	autoclose int answer =
		open_without_links(asking->folder, named(key, "answer"), O_RDONLY, 0);

	if (answer >= 0) {
		TRY(replay_copy(answer, AT_FDCWD, files[INPUT_OURS]));
		return has(asking, named(key, "conflict")) ? STATUS_CONFLICT : 0;
	}
	for (int i = 0; i < INPUTS; i++)
		TRY(keep(asking, inputs[i], pool_format("%s.%d", key, i)));
	return note(asking, key) < 0 ? -1 : STATUS_CONFLICT;
}

/*
 * With no answer, a file stays as it is stored. The other way, git gets only the key: before it
 * merges it stashes what looks changed, and would store a decrypted file as it is.
 */
static int open_output(const struct asking *asking, const char *key, int input)
{
	int output = open_without_links(asking->folder, named(key, "answer"), O_RDONLY, 0);
	bool goes_back = has(asking, named(key, "back"));

	if (output >= 0)
		return output;
	if (asking->has_command && (!goes_back || has(asking, REPLAY_THOROUGH))) {
		TRY(keep(asking, input, named(key, "0")));
		TRY(note(asking, key));
	}
	if (goes_back)
		return open_without_links(asking->folder, named(key, "back"), O_RDONLY, 0);
	return asking->action == ACTION_SMUDGE ? dup(input) : open_memory_file(key, strlen(key));
}

/* For git's second look at a file that it has just written, and for its undoing a failed merge. */
static int keep_way_back(struct asking asking, const char *key, int input, int output)
{
	if (has(&asking, named(key, "back")))
		return 0;
	asking.action = asking.action == ACTION_SMUDGE ? ACTION_CLEAN : ACTION_SMUDGE;
	key = key_of(&asking, &output, 1);
	return key ? keep(&asking, input, named(key, "back")) : -1;
}

static int send_result(int output)
{
	TRY(packets_send_lines(STDOUT_FILENO, ARGUMENTS("status=success")));
	TRY(packets_send_file(STDOUT_FILENO, output));
	return packets_send_lines(STDOUT_FILENO, ARGUMENTS(NULL));
}

static int answer_filter(const struct asking *asking, int input)
{
	if (ftruncate(input, 0) < 0 || lseek(input, 0, SEEK_SET) < 0)
		return -1;
	TRY(packets_take_file(STDIN_FILENO, input));
	/* A smudge has to undo a key even where the user's filter only cleans. */
	if (!asking->has_command && asking->action == ACTION_CLEAN)
		return send_result(input);

	const char *key = key_of(asking, &input, 1);
	autoclose int output = key ? open_output(asking, key, input) : -1;

	if (!key || output < 0)
		return -1;
	TRY(keep_way_back(*asking, key, input, output));
	return send_result(output);
}

static int greet(void)
{
	TRY(packets_take_lines(STDIN_FILENO, &(strings){ 0 }));
	TRY(packets_send_lines(STDOUT_FILENO, ARGUMENTS("git-filter-server", "version=2")));
	TRY(packets_take_lines(STDIN_FILENO, &(strings){ 0 }));
	return packets_send_lines(STDOUT_FILENO,
				  ARGUMENTS("capability=clean", "capability=smudge"));
}

/* `commands` are those that the user's filter has. */
static int serve_filter(struct asking *asking, strings commands)
{
	autoclose int input = open_without_links(asking->folder, pool_format("input-%d", getpid()),
						 O_RDWR | O_CREAT, 0600);

	TRY(input);
	TRY(greet());
	strings_sort_unique(&commands);
	for (strings head = { 0 }; packets_take_lines(STDIN_FILENO, &head) == 0;
	     head = (strings){ 0 }) {
		const char *command = packets_value(head, "command");

		asking->path = packets_value(head, "pathname");
		if (!command || !asking->path)
			return -1;
		asking->action = text_equal(command, "clean") ? ACTION_CLEAN : ACTION_SMUDGE;
		asking->has_command = strings_contain(commands, command);
		TRY(answer_filter(asking, input));
	}
	return 0;
}

int replay_main(const char *const *words, struct error *err)
{
	enum { DRIVER, KIND, FILES, PATH = FILES + INPUTS, LABELS };
	const char *path = getenv(REPLAY_FOLDER_VARIABLE);
	autoclose int folder = path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	struct asking asking = { .folder = folder };
	strings all = CONCAT(words);
	int status;

	if (folder < 0 || all.count <= KIND ||
	    !text_to_number(words[DRIVER], INT32_MAX, &asking.driver))
		return fail(err, REPLAY_OPTION " is only for the git that 'cordon merge' runs");
	if (text_equal(words[KIND], "merge") && all.count > LABELS) {
		asking.action = ACTION_MERGE;
		asking.path = words[PATH];
		strings_extend(&asking.labels, words + LABELS);
		status = answer_merge(&asking, words + FILES);
	} else {
		status = serve_filter(&asking, CONCAT(words + FILES));
	}
	return status < 0 ? fail_errno(err, "cannot pass a file through %s", path) : status;
}
