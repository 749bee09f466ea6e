#include "policy/trust.h"

#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "task/audit/audit.h"

#include <sha2.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER "trusted"

static const char *digest_of(const char *text)
{
	char digest[SHA256_DIGEST_STRING_LENGTH];

	return pool_copy(SHA256Data((const uint8_t *)text, strlen(text), digest));
}

static const char *record_name(const char *path)
{
	return pool_format(FOLDER "/%s.json", digest_of(path));
}

bool trust_is_on_record(const char *path)
{
	return access(path_join(state_location(), path ? record_name(path) : FOLDER), F_OK) == 0;
}

bool trust_holds(const struct state *state, const char *path, const char *text)
{
	json_auto_t *record = state_load(state, record_name(path));

	return text_equal(json_peek_text(record, "sha256"), digest_of(text));
}

static int log_change(const struct state *state, const char *path, const char *digest,
		      struct error *err)
{
	return audit(state, "trust", NULL,
		     json_pack("{so ss? ss sI}", "file", json_text(path), "sha256", digest, "user",
			       caller()->name, "uid", (json_int_t)caller()->id.uid),
		     err);
}

int trust_give(const struct state *state, const char *path, const char *text, struct error *err)
{
	if (mkdirat(state->folder, FOLDER, 0700) < 0 && errno != EEXIST)
		return fail_errno(err, "cannot make %s/" FOLDER, state->path);
	TRY(log_change(state, path, digest_of(text), err));
	return state_store(
		state, record_name(path),
		json_pack("{so ss}", "file", json_bytes(path), "sha256", digest_of(text)), err);
}

int trust_revoke(const struct state *state, const char *path, struct error *err)
{
	TRY(log_change(state, path, NULL, err));
	if (unlinkat(state->folder, record_name(path), 0) < 0 && errno != ENOENT)
		return fail_errno(err, "cannot remove %s/%s", state->path, record_name(path));
	return 0;
}
