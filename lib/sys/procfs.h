/*
 * Small facts from /proc and /sys: CPUs, tasks and cgroups. Tasks come and go while they are read,
 * so nothing here reports a failure.
 */
#pragma once

#include <sys/types.h>

#include "sys/fs.h"

/* CPU numbers or task ids, sorted and distinct once number_set_sort() has run. */
typedef VECTOR(int) number_set;

void number_set_sort(number_set *set);
/* The position of `number`, or -1. */
int number_set_find(const number_set *set, int number);
/* Adds a list such as "0-3,8". */
bool number_set_parse(number_set *set, const char *text, bool allow_ranges);
/* Adds a list that has one number on each line. */
void number_set_read(number_set *set, const char *path);

void procfs_online_cpus(number_set *cpus);
void procfs_processes(number_set *pids);
/* Those with this real user id, except the caller and its user's non-dumpable processes. */
void procfs_processes_of_user(uid_t user, number_set *pids);
void procfs_threads(int pid, number_set *tids);
/* 0 if there is no such task. */
int procfs_process_of(int tid);
int procfs_parent_of(int pid);
/* Adds the children of `ancestors`, their children and so on, but not the caller or `ancestors`. */
void procfs_descendants(const number_set *ancestors, number_set *pids);
/* The main thread's stack pointer at the exec, above which there is no frame. 0 if it is hidden. */
uint64_t procfs_stack_start(int pid);
/* Whether it sleeps or is stopped, as opposed to running, ready to run or dead. */
bool procfs_thread_is_blocked(int tid);
/* False for a zombie too. */
bool procfs_thread_is_alive(int tid);
/* Waits up to 100 ms for any clone() that these threads may be in to finish. */
void procfs_await_clones(const number_set *tids);

/* By name or number. */
bool procfs_find_user(const char *name, uid_t *user);

/* Where the hierarchy that perf events follow is mounted, or NULL. The caller frees it. */
char *procfs_cgroup_root(void);
/* Visits a cgroup's directory and every one below it. */
void procfs_walk_cgroups(const char *directory, void (*visit)(void *context, const char *directory),
			 void *context);
