/*
 * Memory that lives as long as the process: the policy, the plan, paths and messages. It is not
 * freed, so it cannot dangle. Running out of memory ends the process with 125.
 *
 * A function that a long-lived process runs again and again, as for each request, begins with
 * POOL_SCOPE. All that it and its callees take from the pool is wiped and freed when it returns. So
 * it hands back only what holds no pointer, such as a number or a struct error, and it must not
 * grow an older list, fill a cache or note anything in a task's record. A breach is a use after
 * free to the sanitizer, and finds zeros without it.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>

#define ALLOCATES __attribute__((returns_nonnull))

ALLOCATES void *pool_zeroed(size_t size);
ALLOCATES char *pool_copy(const char *text);
ALLOCATES char *pool_slice(const char *text, size_t length);
ALLOCATES PRINTF_LIKE(1) char *pool_format(const char *format, ...);
/* Makes room for one more item behind `count` others. */
ALLOCATES void *pool_grow(void *items, size_t count, size_t item_size);
ALLOCATES void *pool_copy_items(const void *items, size_t count, size_t item_size);

struct pool_block;
struct pool_block *pool_scope_begin(void);
void pool_scope_end(struct pool_block *const *mark);

#define POOL_SCOPE                                                                             \
	__attribute__((cleanup(pool_scope_end), unused)) struct pool_block *const pool_mark_ = \
		pool_scope_begin()

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* A growing array in the pool. A zeroed one is empty. Do not APPEND inside its own FOR_EACH. */
#define LIST(type)            \
	struct {              \
		type *items;  \
		size_t count; \
	}

#define APPEND(list, ...)                                                                   \
	do {                                                                                \
		(list).items = pool_grow((list).items, (list).count, sizeof *(list).items); \
		(list).items[(list).count] = __VA_ARGS__;                                   \
		(list).count++;                                                             \
	} while (0)

/* Gives a list that was copied by assignment items of its own. */
#define UNSHARE(list) \
	((list).items = pool_copy_items((list).items, (list).count, sizeof *(list).items))

/* `list` is evaluated once, so it may be a call. The += refuses an array, which would be copied. */
#define FOR_EACH(item, list)                                                           \
	for (__typeof__(&*(list).items) item /* NOLINT(bugprone-macro-parentheses) */, \
	     item##_end = ({                                                           \
		     __auto_type all_ = (list);                                        \
		     ((item) = all_.items) ? all_.items += all_.count : NULL;          \
	     });                                                                       \
	     (item) && (item) < item##_end; (item)++)

/* A list of strings always has a NULL behind its last item, as execve wants. */
typedef LIST(const char *) strings;
