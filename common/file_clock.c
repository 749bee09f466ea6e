#include "common/file_clock.h"

#include "base/clock.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

/* Since Linux 6.13 a file that was looked at gets a finer stamp, which others can trail by this. */
enum { TICK_MILLISECONDS = 10 };

int64_t file_clock(const char *path)
{
	struct stat about;

	if (utimensat(AT_FDCWD, path, NULL, 0) < 0 || stat(path, &about) < 0)
		return 0;
	return nanoseconds_of(about.st_ctim);
}

void file_clock_pass(const char *path, int64_t time)
{
	int64_t deadline = clock_now() + SECONDS(3);

	do
		poll(NULL, 0, TICK_MILLISECONDS);
	while (file_clock(path) <= time && clock_now() < deadline);
}

void file_clock_pass_second(const char *path)
{
	int64_t now = file_clock(path);

	file_clock_pass(path, now - now % NANOSECONDS_A_SECOND + NANOSECONDS_A_SECOND +
				      TICK_MILLISECONDS * (NANOSECONDS_A_SECOND / 1000));
}
