#include "policy/trust.h"

#include "base/path.h"
#include "base/text.h"
#include "common/sha256.h"

#include <sys/stat.h>
#include <unistd.h>

#define FOLDER "trusted"

const char *trust_digest(const char *text)
{
	return sha256_of(text);
}

static const char *record_name(const char *path)
{
	return pool_format(FOLDER "/%s.json", trust_digest(path));
}

bool trust_is_on_record(const char *path)
{
	return access(path_join(state_location(), path ? record_name(path) : FOLDER), F_OK) == 0;
}

bool trust_holds(const struct state *state, const char *path, const char *text)
{
	json_auto_t *record = state_load(state, record_name(path));

	return text_equal(json_peek_text(record, "sha256"), trust_digest(text));
}

int trust_give(const struct state *state, const char *path, const char *text, struct error *err)
{
	if (mkdirat(state->folder, FOLDER, 0700) < 0 && errno != EEXIST)
		return fail_errno(err, "cannot make %s/" FOLDER, state->path);
	return state_store(
		state, record_name(path),
		json_pack("{so ss}", "file", json_bytes(path), "sha256", trust_digest(text)), err);
}

int trust_revoke(const struct state *state, const char *path, struct error *err)
{
	if (unlinkat(state->folder, record_name(path), 0) < 0 && errno != ENOENT)
		return fail_errno(err, "cannot remove %s/%s", state->path, record_name(path));
	return 0;
}
