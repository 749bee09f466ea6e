#include "common/state.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"

#include <stdlib.h>
#include <sys/stat.h>

#define NODES "slurm-nodes"

const char *state_default_location(void)
{
	return path_join(caller()->home, STATE_IN_HOME);
}

const char *state_location(void)
{
	const char *own = getenv("CORDON_STATE_DIR");
	const char *shared = getenv("XDG_STATE_HOME");

	if (own && own[0])
		return path_tidy(own, caller()->origin ? caller()->origin : "/proc/self/cwd");
	if (shared && shared[0] == '/')
		return path_tidy("cordon", path_tidy(shared, "/"));
	return state_default_location();
}

const char *new_run_id(void)
{
	return pool_format(RUN_ID_PREFIX "%s", random_hex(16));
}

static int open_private_folder(const char *location, struct state *state, struct error *err)
{
	struct stat about;

	state->path = path_resolve(location);
	if (!state->path && errno == ENOENT && make_folders(location, 0700) == 0)
		state->path = path_resolve(location);
	state->folder =
		state->path ? open_without_links(AT_FDCWD, state->path, O_RDONLY | O_DIRECTORY, 0)
			    : -1;
	if (state->folder < 0 || fstat(state->folder, &about) < 0)
		return fail_errno(err, "cannot use %s as the state folder", location);
	/* Whoever can write here can forge the log and steer the reaper. */
	if (about.st_uid != caller()->id.uid)
		return fail(err, "the state folder %s belongs to user %u", location, about.st_uid);
	if (about.st_mode & S_ISVTX)
		return fail(err, "%s is everybody's folder and cannot hold cordon's state",
			    location);
	if ((about.st_mode & 0077) && fchmod(state->folder, 0700) < 0 && errno != EROFS)
		return fail_errno(err, "cannot make the state folder %s private", location);
	return 0;
}

int state_open(struct state *state, struct error *err)
{
	return state_open_at(state_location(), state, err);
}

int state_open_at(const char *location, struct state *state, struct error *err)
{
	if (open_private_folder(location, state, err) < 0)
		return fail_advising(err, "set CORDON_STATE_DIR to a folder of your own");
	if (mkdirat(state->folder, "tasks", 0700) < 0 && errno != EEXIST)
		return fail_errno(err, "cannot make tasks/ in the state folder %s", state->path);
	state->tasks = open_without_links(state->folder, "tasks", O_RDONLY | O_DIRECTORY, 0);
	if (state->tasks < 0)
		return fail_errno(err, "cannot open %s/tasks, which must be a folder and no link",
				  state->path);
	return 0;
}

void state_close(struct state *state)
{
	close_fd(&state->folder);
	close_fd(&state->tasks);
}

const char *state_of_node(const struct state *state, const char *node)
{
	return pool_format("%s/" NODES "/%s", state->path, node);
}

bool state_is_node_name(const char *name)
{
	return name[0] != '.' && text_made_of(name, TEXT_ALPHANUMERIC "._-");
}

strings state_nodes(const struct state *state)
{
	strings nodes = { 0 };

	FOR_EACH (name, names_in(state->folder, NODES))
		if (state_is_node_name(*name))
			APPEND(nodes, *name);
	return nodes;
}

const char *state_whole(const struct state *state)
{
	const char *parent = path_parent(state->path);

	return text_equal(path_name(parent), NODES) ? path_parent(parent) : state->path;
}

int state_list(const struct state *state, const char *path, strings *names, struct error *err)
{
	if (list_folder(state->folder, path, names) < 0 && errno != ENOENT)
		return fail_errno(err, "cannot list %s/%s", state->path, path);
	strings_sort_unique(names);
	return 0;
}

json_t *state_load(const struct state *state, const char *name)
{
	const char *text = read_file(state->folder, name, MIB(64), NULL);

	return text ? json_loads(text, 0, NULL) : NULL;
}

int state_store(const struct state *state, const char *name, json_t *object, struct error *err)
{
	json_object_set_new(object, "format", json_integer(STORED_FORMAT));

	const char *line = json_line(object);

	json_decref(object);
	if (!line || replace_file(state->folder, name, line) < 0)
		return fail_errno(err, "cannot write %s/%s", state->path, name);
	return 0;
}
