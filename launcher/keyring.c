#include "launcher/keyring.h"

#include "base/text.h"

#include <linux/keyctl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NAME "cordon-empty"
/* To view, read and search, for whoever has it and for its owner; not to change these rights. */
#define SEALED 0x0b0b0000

/* Returns 1 if the session keyring is ours, sealed and empty; else 0, or -1 and errno. */
static int seal(void)
{
	char expected[80];
	char found[80] = "";

	/* It is refused for one that is sealed already, and for another user's. */
	if (syscall(SYS_keyctl, KEYCTL_SETPERM, KEY_SPEC_SESSION_KEYRING, SEALED) < 0 &&
	    errno != EACCES)
		return -1;
	TRY(syscall(SYS_keyctl, KEYCTL_DESCRIBE, KEY_SPEC_SESSION_KEYRING, found,
		    sizeof found - 1));
	snprintf(expected, sizeof expected, "keyring;%u;%u;%08x;" NAME, geteuid(), getegid(),
		 SEALED);
	if (!text_equal(found, expected))
		return 0;

	long size = syscall(SYS_keyctl, KEYCTL_READ, KEY_SPEC_SESSION_KEYRING, NULL, 0);

	return size < 0 ? -1 : size == 0;
}

int keyring_leave(struct error *err)
{
	if (syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) >= 0 || errno == ENOSYS)
		return 0;
	error_set(err, STATUS_FAILED, errno, "cannot make a new session keyring");
	return err->code == EDQUOT ? fail_advising(err, "raise the sysctl kernel.keys.maxkeys")
				   : -1;
}

int keyring_join_empty(struct error *err)
{
	/* It is made if there is none, and goes with the last process that has it. */
	int sealed = syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NAME) < 0 ? -1 : seal();

	/* Anybody can make a keyring of that name, in any state. Then a new one does after all. */
	return sealed > 0 ? 0 : keyring_leave(err);
}
