/*
 * Detached mounts, through the mount API of Linux 5.12. A mount is made and given its flags while
 * nothing can see it, and only then attached. These return -1 and set errno.
 */
#pragma once

#include <linux/mount.h>
#include <stdbool.h>
#include <stdint.h>

/* The flags of everything that comes from the host. */
#define TREE_TAME (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV)
#define TREE_SEALED (TREE_TAME | MOUNT_ATTR_RDONLY)
/* MNT_DETACH, whose header cannot be included beside the kernel's. */
#define TREE_UNMOUNT_LAZILY 2

/* A private copy of what the descriptor `place` names, with all mounts below it. */
int tree_clone(int place, uint64_t flags);
/* The same for a host path. No link is followed: the path was resolved when the plan was made. */
int tree_clone_path(const char *path, uint64_t flags);
/* The same for an entry of a folder, with the flags that it has. */
int tree_clone_entry(int folder, const char *name);
/* A new file system. `options` is pairs of key and value, ended by NULL; a flag's is "". */
int tree_create(const char *type, const char *const *options, uint64_t flags);
int tree_idmap(int tree, int user_namespace);
/* On `place`, or unless it is "" on that entry of it. No link is followed. */
int tree_attach(int tree, int place, const char *name);
/* Makes one mount read-only, but not those below it. */
int tree_seal(int tree);
