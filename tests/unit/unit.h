/* Each TEST registers itself, and main.c runs them all as one cmocka group. */
#pragma once

#include "base/files.h"
#include "base/path.h"
#include "base/rule.h"
#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>

/* cmocka has a fail() of its own. */
#undef fail
#include <cmocka.h>

void unit_register(const char *name, CMUnitTestFunction test);
/* A new folder that is removed when the tests end. */
const char *unit_folder(void);
/* A new file of that name, in such a folder. */
const char *unit_file(const char *name, const char *text);
struct rule rule_of(const char *text);

#define TEST(name)                                                     \
	static void name(void **state);                                \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		unit_register(#name, name);                            \
	}                                                              \
	static void name(__attribute__((unused)) void **state)

#define assert_contains(text, part)                                         \
	do {                                                                \
		if (!strstr(text, part))                                    \
			fail_msg("'%s' does not contain '%s'", text, part); \
	} while (0)
