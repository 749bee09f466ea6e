#include "common/table.h"

#include "base/text.h"

#include <stdio.h>

void table_add(table *rows, const char *const *cells)
{
	strings row = { 0 };

	for (; *cells; cells++)
		APPEND(row, text_printable(*cells));
	APPEND(*rows, row);
}

void table_print(table rows)
{
	size_t columns = rows.count ? rows.items[0].count : 0;
	size_t *widths = pool_zeroed(columns * sizeof *widths);

	FOR_EACH (row, rows)
		for (size_t i = 0; i + 1 < columns; i++)
			if (strlen(row->items[i]) > widths[i])
				widths[i] = strlen(row->items[i]);
	FOR_EACH (row, rows)
		for (size_t i = 0; i < columns; i++)
			if (i + 2 == columns && !row->items[i + 1][0])
				printf("%s", row->items[i]);
			else
				printf("%-*s%s", (int)widths[i], row->items[i],
				       i + 1 < columns ? "  " : "\n");
}
