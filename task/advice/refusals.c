#include "task/advice/refusals.h"

#include "base/files.h"
#include "base/text.h"
#include "common/lines.h"
#include "common/patterns.h"

#include <ctype.h>
#include <elf.h>
#include <sys/syscall.h>

#define SYMBOLS_WITHIN KIB(128)
#define NO_OPTION ", and no option allows that"
#define BY_NAMESPACES "; --allow-user-namespaces allows that"
/* How the C library, Node, Rust and the mount program put EPERM and ENOSYS. */
#define ERRORS "not permitted|eperm|not implemented|enosys|os error 1)|must be superuser"

/* clang-format off */
static const struct refusal {
	const char *what;
	const char *phrases; /* any of these in the output is enough */
	const char *words;   /* or one of these, on a line with one of the ERRORS */
	const char *symbols; /* that a program imports */
	long number;	     /* that a program passes to syscall() */
	const char *with_namespaces; /* instead of `what`, if they are allowed; "" for nothing */
} table[] = {
	{ "ends 32-bit and x32 programs at their first call; use a 64-bit build",
	  "bad system call|sigsys|signal 31|signal: 31" },
	{ "refuses io_uring" NO_OPTION "; have the program use epoll or threads",
	  NULL, "*uring*_init* io_uring* io-uring iouring liburing", "io_uring_queue_init*", SYS_io_uring_setup },
	{ "refuses new namespaces (unshare, clone); --allow-user-namespaces allows user, PID, network "
	  "and IPC ones, and a browser also runs with --no-sandbox",
	  "no usable sandbox|no permissions to creat|suid sandbox helper",
	  "unshare clone clone_new* namespace namespaces userns", "unshare", SYS_unshare,
	  "refuses mount, UTS, cgroup and time namespaces (unshare, clone)" NO_OPTION },
	{ "refuses chroot" BY_NAMESPACES " within a new one", "cannot change root directory",
	  "chroot", "chroot", 0, "" },
	{ "refuses mount and its like" NO_OPTION "; --ro, --rw and --tmpfs mount from outside",
	  "mount: permission denied", "mount umount umount2 pivot_root fsopen fusermount*",
	  "mount umount umount2 fsopen" },
	{ "refuses setns" NO_OPTION, NULL, "setns nsenter", "setns", SYS_setns },
	{ "refuses bpf" NO_OPTION, NULL, "bpf ebpf bpf_* libbpf", "bpf_*", SYS_bpf },
	{ "refuses perf_event_open" NO_OPTION, "no permission to enable|perf_event_paranoid",
	  "*perf_event*", NULL, SYS_perf_event_open },
	{ "refuses userfaultfd" NO_OPTION, NULL, "userfaultfd", NULL, SYS_userfaultfd },
	{ "refuses the kernel's keyrings (keyctl, add_key)" NO_OPTION, NULL,
	  "keyctl* add_key request_key keyring", "keyctl* add_key request_key", SYS_keyctl },
	{ "refuses fanotify" NO_OPTION "; inotify works", NULL, "fanotify*", "fanotify_init" },
	{ "refuses to change the system's modules, clock, swap or host name, or to read its log" NO_OPTION,
	  NULL, "*init_module insmod modprobe swapon sethostname clock_settime settimeofday klogctl dmesg" },
	{ "refuses sockets other than Unix, TCP, UDP and routing ones" NO_OPTION,
	  "address family not supported|protocol not supported|eafnosupport|eprotonosupport" },
};
/* clang-format on */

static bool has_phrase(const char *line, const char *phrases)
{
	for (size_t length; phrases && *phrases; phrases += length + (phrases[length] == '|')) {
		length = strcspn(phrases, "|");
		if (memmem(line, strlen(line), phrases, length))
			return true;
	}
	return false;
}

/* A part of a path is no word. */
static bool has_word(const char *line, const char *words)
{
	for (size_t length; words && *line; line += length + (line[length] != '\0')) {
		length = strspn(line, TEXT_LOWER TEXT_DIGITS "_-/");
		if (length && name_matches(pool_slice(line, length), words))
			return true;
	}
	return false;
}

refusals refusals_in_output(const char *output)
{
	POOL_SCOPE;
	refusals found = 0;

	for (struct lines lines = lines_of_text(output); lines_next(&lines);) {
		char *line = pool_slice(lines.text, lines.length);

		for (char *at = line; *at; at++)
			*at = (char)tolower((unsigned char)*at);

		bool has_error = has_phrase(line, ERRORS);

		for (size_t i = 0; i < COUNT(table); i++)
			if (has_phrase(line, table[i].phrases) ||
			    (has_error && has_word(line, table[i].words)))
				found |= 1U << i;
	}
	return found;
}

/* The names of its symbols are among the strings that follow one another near its start. */
static bool imports(const char *bytes, size_t size, const char *symbols)
{
	size = size < SYMBOLS_WITHIN ? size : SYMBOLS_WITHIN;
	for (const char *end; symbols && (end = memchr(bytes, '\0', size));) {
		if (end > bytes && name_matches(bytes, symbols))
			return true;
		size -= (size_t)(end + 1 - bytes);
		bytes = end + 1;
	}
	return false;
}

/* Whether it has the instruction that makes `number` a function's first argument. */
static bool passes(const char *bytes, size_t size, long number)
{
#ifdef __x86_64__
	const unsigned char code[] = { 0xbf, (unsigned char)number, (unsigned char)(number >> 8), 0,
				       0 };
#else
	const uint32_t code[] = { 0xd2800000U | (uint32_t)number << 5 };
#endif

	return number && memmem(bytes, size, code, sizeof code);
}

refusals refusals_in_program(const char *bytes, size_t size)
{
	refusals found = 0;

	if (size < EI_NIDENT || memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return 0;
	if (bytes[EI_CLASS] == ELFCLASS32)
		return REFUSAL_KILLED;

	bool makes_calls = imports(bytes, size, "syscall");

	for (size_t i = 0; i < COUNT(table); i++)
		if (imports(bytes, size, table[i].symbols) ||
		    (makes_calls && passes(bytes, size, table[i].number)))
			found |= 1U << i;
	return found;
}

strings refusals_explain(refusals found, bool has_user_namespaces)
{
	strings clauses = { 0 };

	for (size_t i = 0; i < COUNT(table); i++) {
		const char *what = has_user_namespaces && table[i].with_namespaces
					   ? table[i].with_namespaces
					   : table[i].what;

		if (found & 1U << i && what[0])
			APPEND(clauses, pool_format("the system call filter %s", what));
	}
	return clauses;
}
