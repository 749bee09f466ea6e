/* cordon canary serve: the independent witness for --canary. */
#include "base/cleanup.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/probe/receiver.h"

#include <fcntl.h>

struct settings {
	struct address address;
	uint16_t port;
	const char *log;
};

static int take_listen(const struct option *option, void *context, const char *value,
		       struct error *err)
{
	struct settings *settings = context;
	const char *colon = strrchr(value, ':');
	struct host host = { 0 };
	uint64_t port;

	(void)option;
	if (!text_to_number(colon ? colon + 1 : value, UINT16_MAX, &port) ||
	    (colon && colon > value &&
	     (!host_parse(value, (size_t)(colon - value), &host) || !host.address.family)))
		return fail(err, "write PORT or ADDRESS:PORT");
	settings->address = host.address;
	settings->port = (uint16_t)port;
	return 0;
}

static const struct option options[] = {
	{ "listen", "[ADDRESS:]PORT",
	  "where to listen, for TCP and UDP (default: port 8080 of every address)", take_listen },
	{ "log", "FILE", "append to FILE instead of printing", option_set_text,
	  offsetof(struct settings, log) },
	{ 0 },
};

static int serve_main(const char *const *words, struct error *err)
{
	struct settings settings = { .port = 8080 };

	TRY(subcommand_parse(&subcommand_canary_serve, &settings, words, NULL, err));

	autoclose int log =
		settings.log ? open(settings.log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600)
			     : -1;

	if (settings.log && log < 0)
		return fail_errno(err, "cannot open %s", settings.log);
	return receiver_serve(&settings.address, settings.port, settings.log ? log : STDOUT_FILENO,
			      err);
}

const struct subcommand subcommand_canary_serve = {
	"canary serve", "[OPTIONS]", "On another host, log whatever reaches it from a sandbox",
	options,	serve_main,
};
