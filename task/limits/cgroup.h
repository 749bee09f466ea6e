/* What both versions of cgroups share: where a process is, reading and writing, and the journal. */
#pragma once

#include "policy/limit_policy.h"
#include "task/record.h"

/* The name of every cgroup that cordon makes starts with this. */
#define CGROUP_PREFIX "cordon-"
#define CGROUP_MOUNT "/sys/fs/cgroup"

/* The period that a quota of CPU time is for, in microseconds. Docker uses the same. */
enum { CPU_PERIOD = 100000 };

enum controller { CONTROLLER_MEMORY, CONTROLLER_CPU, CONTROLLER_PIDS, CONTROLLER_COUNT };

extern const char *const controller_names[CONTROLLER_COUNT];

/* The number that the kernel is given for that controller, or 0 if no limit was asked of it. */
int64_t cgroup_amount(const struct limit_policy *asked, enum controller controller);

/* 1 or 2, or 0 if none is mounted. Where both are, the controllers are with version 1. */
int cgroup_version(void);
/*
 * The folder of a process's cgroup in the hierarchy of version 1 that has `controller`, or for NULL
 * in that of version 2. NULL if no mount shows it.
 */
const char *cgroup_of(pid_t pid, const char *controller);
/* The same, from the text of /proc/PID/cgroup and of /proc/self/mountinfo. */
const char *cgroup_locate(const char *memberships, const char *mounts, const char *controller);

/* "" if there is no such file. */
const char *cgroup_read(const char *folder, const char *file);
/* The number behind `key` in a file of such lines, or for "" the file's only one; else -1. */
int64_t cgroup_count(const char *folder, const char *file, const char *key);
bool cgroup_has(const char *folder, const char *file);
bool cgroup_lists(const char *list, const char *word);
int cgroup_write(const char *folder, const char *file, const char *text, struct error *err);
int cgroup_write_number(const char *folder, const char *file, int64_t number, struct error *err);
/* A cgroup may lack that file, which is harmless only while the machine has no swap. */
int cgroup_limit_swap(const char *folder, const char *file, int64_t bytes, struct error *err);

/* Notes the task's cgroup in `parent` in the journal, and then makes it. */
int cgroup_make(struct task *task, const char *parent, const char **folder, struct error *err);
/* Waits a while for processes that are on their way out. One that is gone already is no error. */
int cgroup_remove(const char *folder, struct error *err);
/* For what the kernel or systemd gives no event for: sleeps a moment, unless time is up. */
bool cgroup_pause(int64_t deadline);
