/* docker login and docker logout. */
#include "base/files.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/cp_host.h"
#include "cli/docker/stored.h"
#include "store/images/logins.h"

#include <unistd.h>

enum { PASSWORD_KIB_MOST = 32 };

/* Every user of the machine can read a command line. */
static int take_password(struct docker_request *request, const char *value, struct error *err)
{
	(void)err;
	request->stored.password = pool_copy(value);
	memset((char *)value, '*', strlen(value));
	return 0;
}

static int read_password(const struct docker_request *request, const char **password,
			 struct error *err)
{
	*password = request->stored.password;
	if (!request->stored.reads_password)
		return 0;
	if (*password)
		return fail(err, "give one of --password and --password-stdin");

	char *text = read_rest(STDIN_FILENO, KIB(PASSWORD_KIB_MOST), NULL);

	if (!text)
		return fail_errno(err, "cannot read a password of up to %d KiB", PASSWORD_KIB_MOST);
	*password = text_trim(text);
	return 0;
}

static int find_host(const struct docker_request *request, const char **host, struct error *err)
{
	const char *real;

	/* In CI it is often in the checkout, where a task may have left a link for the password. */
	if (cp_resolve(logins_file(), &real, err) < 0)
		return fail_within(err, "the file for logins");
	return login_host(request->operands.count ? request->operands.items[0] : "", host, err);
}

static void tell_of_another(const char *host)
{
	const char *file = login_elsewhere(host);

	if (file)
		complain("pulls use the login for %s in %s; 'skopeo logout --authfile %s %s' "
			 "removes that",
			 host, file, text_shell_word(file), host);
}

static int log_in(struct docker_request *request, struct error *err)
{
	const char *user = request->stored.user;
	const char *password;
	const char *host;

	TRY(find_host(request, &host, err));
	TRY(read_password(request, &password, err));
	if (!user || !user[0] || !password || !password[0])
		return fail(err,
			    "name the user with -u, and pipe the password to --password-stdin");
	TRY(signals_watch(err));
	TRY(login_add(host, user, password, err));
	tell_of_another(host);
	puts("Login Succeeded");
	return 0;
}

static int log_out(struct docker_request *request, struct error *err)
{
	const char *host;

	TRY(find_host(request, &host, err));

	int had_one = login_remove(host, err);

	TRY(had_one);
	tell_of_another(host);
	printf("%s %s\n", had_one ? "Removing login credentials for" : "Not logged in to", host);
	return 0;
}

/* clang-format off */
static const struct docker_flag login_flags[] = {
	{ "password", 'p', "PASSWORD", take_password },
	{ "password-stdin", 0, NULL, flag_set_switch, REQUEST_FIELD(stored.reads_password) },
	{ "username", 'u', "USER", flag_set_text, REQUEST_FIELD(stored.user) },
	{ 0 },
};

const struct docker_command docker_login_commands[] = {
	{ "login", "[SERVER]", NULL, login_flags, 0, 1, .carry_out = log_in },
	{ "logout", "[SERVER]", NULL, docker_no_flags, 0, 1, .carry_out = log_out },
	{ 0 },
};
/* clang-format on */
