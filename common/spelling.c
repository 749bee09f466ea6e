#include "common/spelling.h"

#include "base/text.h"

size_t text_distance(const char *left, const char *right)
{
	size_t row[64];
	size_t width = strlen(right);

	if (width >= COUNT(row) || strlen(left) >= COUNT(row))
		return SIZE_MAX;
	for (size_t j = 0; j < COUNT(row); j++)
		row[j] = j;
	for (; *left; left++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= width; j++) {
			size_t replace = diagonal + (*left != right[j - 1]);
			size_t insert = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);

			diagonal = row[j];
			row[j] = replace < insert ? replace : insert;
		}
	}
	return row[width];
}
