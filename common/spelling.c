#include "common/spelling.h"

#include "base/text.h"

#include <ctype.h>
#include <sys/param.h>

enum { WORD_MOST = 63 };

static bool differ(char one, char other)
{
	return tolower((unsigned char)one) != tolower((unsigned char)other);
}

size_t text_distance(const char *left, const char *right)
{
	/* From the first i letters of the left to the first j of the right. */
	int cost[WORD_MOST + 1][WORD_MOST + 1] = { 0 };
	int height = (int)strnlen(left, WORD_MOST + 1);
	int width = (int)strnlen(right, WORD_MOST + 1);

	if (height > WORD_MOST || width > WORD_MOST)
		return SIZE_MAX;
	for (int i = 0; i <= height; i++)
		for (int j = 0; j <= width; j++) {
			int least = i + j;

			if (i && j)
				least = MIN(cost[i - 1][j - 1] + differ(left[i - 1], right[j - 1]),
					    MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && left[i - 1] == right[j - 2] &&
			    left[i - 2] == right[j - 1])
				least = MIN(least, cost[i - 2][j - 2] + 1);
			cost[i][j] = least;
		}
	return (size_t)cost[height][width];
}
