/* The count of bytes that the proxy has exchanged with the world outside the task. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

typedef _Atomic uint64_t byte_count;

/* In memory that the supervisor shares, so that counting and reading take no system call. */
struct meter {
	byte_count sent;
	byte_count received;
};

/* `count` can be NULL. There is one writer, so no locked instruction is needed. */
static inline void count_bytes(byte_count *count, size_t bytes)
{
	if (count)
		atomic_store_explicit(count,
				      atomic_load_explicit(count, memory_order_relaxed) + bytes,
				      memory_order_relaxed);
}
