#include "common/stack.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "common/remove.h"

#include <stdio.h>
#include <sys/xattr.h>

/* Not in the pool, as a tree can have millions of folders. */
struct own_link {
	char text[32];
};

static struct own_link link_to(int fd)
{
	struct own_link link;

	snprintf(link.text, sizeof link.text, "/proc/self/fd/%d", fd);
	return link;
}

bool is_whiteout(const struct stat *about)
{
	return S_ISCHR(about->st_mode) && about->st_rdev == 0;
}

bool is_opaque(int folder)
{
	char value[2];
	ssize_t size = getxattr(link_to(folder).text, OPAQUE_MARK, value, sizeof value);

	return size < 0 ? errno == EACCES : size == 1 && value[0] == 'y';
}

int make_whiteout(int folder, const char *name)
{
	return mknodat(folder, name, S_IFCHR, 0);
}

int make_opaque(int folder, const char *name)
{
	autoclose int inner = open_directory(folder, name);

	return inner < 0 ? -1 : setxattr(link_to(inner).text, OPAQUE_MARK, "y", 1, 0);
}

int stack_open(strings folders, struct stack *stack)
{
	*stack = (struct stack){ 0 };
	if (folders.count > STACK_MOST)
		return errno = E2BIG, -1;
	FOR_EACH (path, folders) {
		int folder = open_directory(AT_FDCWD, *path);

		if (folder < 0 && errno != ENOENT)
			return -1;
		stack->folders[stack->count++] = folder;
	}
	return 0;
}

void stack_close(struct stack *stack)
{
	while (stack->count)
		close_fd(&stack->folders[--stack->count]);
}

struct stack stack_from(const struct stack *stack, size_t first)
{
	struct stack rest = *stack;

	for (size_t i = 0; i < first && i < rest.count; i++)
		rest.folders[i] = -1;
	return rest;
}

int stack_find(const struct stack *stack, const char *name, struct stat *about)
{
	for (size_t i = 0; i < stack->count; i++) {
		if (stack->folders[i] == -1)
			continue;
		if (fstatat(stack->folders[i], name, about, AT_SYMLINK_NOFOLLOW) == 0)
			return is_whiteout(about) ? errno = ENOENT, -1 : (int)i;
		if (errno != ENOENT)
			return -1;
	}
	return errno = ENOENT, -1;
}

static int enter_one(const struct stack *stack, const char *name, struct stack *inner)
{
	struct stat about;
	int first = stack_find(stack, name, &about);
	bool is_cut = false;

	*inner = (struct stack){ 0 };
	TRY(first);
	if (!S_ISDIR(about.st_mode))
		return errno = S_ISLNK(about.st_mode) ? ELOOP : ENOTDIR, -1;
	for (size_t i = 0; i < stack->count; i++) {
		bool counts = i >= (size_t)first && !is_cut && stack->folders[i] != -1;
		int folder = counts ? open_directory(stack->folders[i], name) : -1;

		inner->folders[inner->count++] = folder;
		if (folder >= 0)
			is_cut = i + 1 < stack->count && is_opaque(folder);
		else if (counts && (errno == ENOTDIR || errno == ELOOP))
			is_cut = true;
		else if (counts && errno != ENOENT)
			return -1;
	}
	return 0;
}

/* Makes the folder `name` in the top layer, unless that has it. */
static int raise_folder(const struct stack *stack, const char *name)
{
	struct stat about;
	int layer = stack_find(stack, name, &about);

	if (layer == 0 || (layer > 0 && !S_ISDIR(about.st_mode)))
		return 0;
	if (layer > 0)
		return mkdirat(stack->folders[0], name, (about.st_mode & ACCESSPERMS) | S_IRWXU);
	if (errno != ENOENT)
		return -1;
	unlinkat(stack->folders[0], name, 0);
	TRY(mkdirat(stack->folders[0], name, 0755));
	return stack_mask(stack, name);
}

static int walk(const struct stack *stack, strings names, bool makes, struct stack *inner)
{
	*inner = (struct stack){ 0 };
	for (size_t i = 0; i < stack->count; i++)
		inner->folders[inner->count++] =
			stack->folders[i] < 0 ? -1 : fcntl(stack->folders[i], F_DUPFD_CLOEXEC, 0);
	FOR_EACH (name, names) {
		autoclosestack struct stack outer = *inner;

		*inner = (struct stack){ 0 };
		if (makes)
			TRY(raise_folder(&outer, *name));
		TRY(enter_one(&outer, *name, inner));
	}
	return 0;
}

int stack_enter(const struct stack *stack, const char *path, struct stack *inner)
{
	if (path[0] && !strchr(path, '/'))
		return enter_one(stack, path, inner);
	return walk(stack, text_pieces(path, '/'), false, inner);
}

/* Returns the last name of the path, or NULL. */
static const char *enter_parent(const struct stack *stack, const char *path, bool makes,
				struct stack *parent)
{
	strings names = text_pieces(path, '/');
	const char *last = names.count ? names.items[--names.count] : ".";

	return walk(stack, names, makes, parent) < 0 ? NULL : last;
}

int stack_list(const struct stack *stack, size_t count, strings *names)
{
	for (size_t i = 0; i < count && i < stack->count; i++)
		if (stack->folders[i] >= 0)
			TRY(list_folder(stack->folders[i], ".", names));
	strings_sort_unique(names);
	return 0;
}

int stack_open_file(const struct stack *stack, const char *path, int flags)
{
	autoclosestack struct stack parent = { 0 };
	const char *name = enter_parent(stack, path, false, &parent);
	struct stat about;
	int layer = name ? stack_find(&parent, name, &about) : -1;

	return layer < 0 ? -1 : open_without_links(parent.folders[layer], name, flags, 0);
}

int stack_make_parent(const struct stack *stack, const char *path, struct stack *parent)
{
	return enter_parent(stack, path, true, parent) ? 0 : -1;
}

/* A whiteout over nothing would show in a listing of its folder. */
int stack_mask(const struct stack *stack, const char *name)
{
	const struct stack lower = stack_from(stack, 1);
	mode_t own = file_mode(stack->folders[0], name, AT_SYMLINK_NOFOLLOW);

	if (stack_find(&lower, name, &(struct stat){ 0 }) < 0)
		return errno == ENOENT ? 0 : -1;
	if (!own)
		return make_whiteout(stack->folders[0], name);
	return S_ISDIR(own) ? make_opaque(stack->folders[0], name) : 0;
}

int stack_remove(const struct stack *stack, const char *path)
{
	autoclose int present = stack_open_file(stack, path, O_PATH | O_NOFOLLOW);
	autoclosestack struct stack parent = { 0 };

	if (present < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;

	const char *name = enter_parent(stack, path, true, &parent);

	if (!name || remove_tree(parent.folders[0], name) < 0)
		return -1;
	return stack_mask(&parent, name);
}
