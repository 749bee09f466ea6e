#include "common/ask.h"

#include "base/text.h"

#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

/* The kernel's bound on a line, with its end. It drops what goes beyond. */
enum { LINE_MOST = 4096 };

bool ask_is_possible(void)
{
	return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

int ask_unseen(const char *question, const char **answer, struct error *err)
{
	char *line = pool_zeroed(LINE_MOST);
	struct termios before;

	if (tcgetattr(STDIN_FILENO, &before) < 0)
		return fail_errno(err, "cannot read the terminal's settings");

	struct termios unseen = before;

	/* Ctrl-C ends the line, since as a signal it would leave the terminal with no echo. */
	unseen.c_lflag = (before.c_lflag | ICANON) & ~(tcflag_t)(ECHO | ECHONL | ISIG);
	unseen.c_iflag |= ICRNL;
	unseen.c_cc[VEOL] = before.c_cc[VINTR];
	if (tcsetattr(STDIN_FILENO, TCSANOW, &unseen) < 0)
		return fail_errno(err, "cannot turn the terminal's echo off");
	fprintf(stderr, "cordon: %s: ", text_printable(question));

	ssize_t size = read(STDIN_FILENO, line, LINE_MOST);

	tcsetattr(STDIN_FILENO, TCSANOW, &before);
	fputc('\n', stderr);
	if (size <= 0 || line[size - 1] != '\n')
		return fail_status(err, STATUS_SIGNAL_BASE + SIGINT, "no value was given");
	if (size == LINE_MOST)
		return fail(err, "a terminal takes at most %d bytes; export the value instead",
			    LINE_MOST - 2);
	line[size - 1] = '\0';
	*answer = line;
	return 0;
}
