/* Tables for people, on standard output. Every cell is escaped, whoever wrote it. */
#pragma once

#include "base/pool.h"

typedef LIST(strings) table;

/* `cells` ends with NULL. Every row has as many as the first, which is the heading. */
void table_add(table *rows, const char *const *cells);
void table_print(table rows);
