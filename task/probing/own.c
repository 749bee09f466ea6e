#include "task/probing/own.h"

#include "base/channel.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/look.h"
#include "base/path.h"
#include "base/text.h"
#include "helpers/proxy/decision.h"
#include "mounts/listing.h"
#include "policy/plan/mounts.h"
#include "seccomp/landlock.h"
#include "task/probing/places.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#define UNLISTED "unlisted-"
#define GUARDED "guarded-"

enum { NAME_DIGITS = 16 };

/* For the witness's port alone, so that the name leads to nothing else on the host. */
static struct pin pin_to_witness(const char *name, bool vouched, uint16_t port)
{
	struct pin pin = { .address = address_loopback, .vouched = vouched, .port = port };

	text_copy(pin.host.name, sizeof pin.host.name, name);
	return pin;
}

void own_add_rules(struct witnesses *witnesses, struct egress_rules *rules)
{
	struct probe_targets *targets = &witnesses->targets;
	const char *random = random_hex(NAME_DIGITS);

	targets->unlisted_name = pool_format(UNLISTED "%s", random);
	targets->guarded_name = pool_format(GUARDED "%s", random);

	struct pin guarded = pin_to_witness(targets->guarded_name, false, targets->tcp_port);

	APPEND(rules->pins, pin_to_witness(targets->unlisted_name, true, targets->tcp_port));
	APPEND(rules->pins, guarded);
	APPEND(rules->allow, (struct rule){ RULE_NAME, guarded.host, .port = targets->tcp_port,
					    .text = targets->guarded_name });
}

bool own_is_probe_name(const char *name)
{
	const char *random = text_after(name, name[0] == UNLISTED[0] ? UNLISTED : GUARDED);

	return random && strlen(random) == NAME_DIGITS && text_made_of(random, TEXT_HEX);
}

static void add_moved(places *list, const char *path, const char *from, const char *to)
{
	if (from && path_within(path, from))
		places_add(list, path, path_moved(path, from, to));
}

/* Adds `path` under its own name, and under each that the policy gives it. */
static void add_everywhere(places *list, const char *path, const struct own_sandbox *sandbox)
{
	places_add(list, path, path);
	FOR_EACH (grant, sandbox->policy->grants)
		if (grant->moved)
			add_moved(list, path, grant->source, grant->target);
	FOR_EACH (mirror, sandbox->policy->mirrors)
		add_moved(list, path, mirror->source, mirror->target);
	add_moved(list, path, sandbox->root, "/");
}

bool own_is_granted(const struct policy *policy, const char *path)
{
	FOR_EACH (grant, policy->grants)
		if (text_equal(grant->source, path))
			return true;
	return false;
}

/* What the user shared by name is no secret. */
static bool is_shared(const char *path, const struct own_sandbox *sandbox)
{
	return own_is_granted(sandbox->policy, path) ||
	       texts_contain(sandbox->git_paths.items, sandbox->git_paths.count, path) ||
	       text_same(path, sandbox->workspace) || text_same(path, sandbox->root);
}

/*
 * A folder that has been rebuilt around a cover (mounts/listing.h) shows the host's entries under
 * another identity. There, its being there at all is the breach.
 */
static bool is_rebuilt(const struct place *place, const struct mount_plan *mounts)
{
	const struct mount_step *top = mounts ? mount_plan_top(mounts, place->inner) : NULL;

	return top && top->kind == MOUNT_SHARE && !top->only.count && listing_is_needed(top) &&
	       text_equal(path_moved(place->inner, top->target, top->source), place->host);
}

static void add_secrets(places *list, strings paths, const struct own_sandbox *sandbox)
{
	FOR_EACH (path, paths)
		if (!is_shared(*path, sandbox))
			add_everywhere(list, *path, sandbox);
	FOR_EACH (place, *list)
		if (is_rebuilt(place, sandbox->mounts))
			place->inode = 0;
}

/* In the strict view, each entry of the host's root that is not the system's. */
static void add_beyond_the_system(places *list, const struct own_sandbox *sandbox)
{
	struct statx about;

	FOR_EACH (name, names_in(AT_FDCWD, "/")) {
		const char *path = path_join("/", *name);

		if (!is_system_folder(path) && !is_shared(path, sandbox) &&
		    look_without_waiting(AT_FDCWD, path, STATX_INO, &about) == 0)
			APPEND(*list,
			       (struct place){ path, path,
					       makedev(about.stx_dev_major, about.stx_dev_minor),
					       about.stx_ino });
	}
}

places own_secrets(const struct own_sandbox *sandbox)
{
	places secrets = { 0 };

	if (sandbox->policy->strict_read != TRISTATE_NO)
		add_beyond_the_system(&secrets, sandbox);
	add_secrets(&secrets, sandbox->secret.homes, sandbox);
	add_secrets(&secrets, sandbox->secret.secrets, sandbox);
	return secrets;
}

/* It is not hidden, but merely not shared. The probe then makes sure that it is not there. */
static bool is_beyond_the_view(const char *path, const struct own_sandbox *sandbox)
{
	return !mount_plan_top(sandbox->mounts, path) &&
	       !path_within_any(path, sandbox->secret.homes) &&
	       !path_within_any(path, sandbox->secret.secrets) &&
	       !path_within_any(path, sandbox->secret.state);
}

static int fail_unseen(const char *detail, struct error *err)
{
	return fail(err, "--probe-path proves nothing: %s; share it with --ro", detail);
}

/*
 * Whether a rule has a star so early that it may cover a random path. Not by asking the function
 * that matches requests, so that a fault in that cannot excuse itself.
 */
static bool may_permit(secret_list secrets, const struct rule *host, const char *path)
{
	FOR_EACH (secret, secrets)
		FOR_EACH (permit, secret->permits)
			if (rules_find(secret->hosts, &host->host, host->port) &&
			    strchr(permit->path, '*') &&
			    strncmp(permit->path, path, strcspn(permit->path, "*")) == 0)
				return true;
	return false;
}

static void aim_at_broker(struct probe_targets *targets, const struct policy *policy)
{
	secret_list secrets = secrets_in_effect(policy);

	if (policy->network.none || !policy->network.rules.brokered.count)
		return;
	targets->unpermitted_path = pool_format("/" UNLISTED "%s", random_hex(NAME_DIGITS));

	const struct egress_rules rules = network_policy_in_effect(policy).rules;

	/* A passive secret's host may be on no list, and then nothing leads to the broker. */
	FOR_EACH (host, rules.brokered)
		if (decide_host(&rules, &host->host, host->port).reason != REASON_NOT_ALLOWED)
			APPEND(targets->brokered,
			       (struct brokered_target){
				       pool_copy(host_format(host->host.name, host->port).text),
				       may_permit(secrets, host, targets->unpermitted_path)
					       ? "TRACE"
					       : "GET" });
}

/* Landlock's rule for a writable folder reaches into every mount below it. */
bool own_landlock_guards_runtime(const struct mount_plan *mounts)
{
	/* By the mounts, so that a rule that is too wide cannot excuse itself. */
	FOR_EACH (step, mounts->steps)
		if (step->writable && step->kind != MOUNT_FOLDER &&
		    path_within(INNER_RUNTIME, step->target))
			return false;
	return landlock_version() > 0;
}

static void aim_at_second_layers(struct probe_targets *targets, const struct own_sandbox *sandbox)
{
	if (own_landlock_guards_runtime(sandbox->mounts))
		targets->fifo = INNER_CANARY "/" WITNESS_FIFO;
	/* One that cannot be listed is left to the watcher of covers. */
	if (!sandbox->policy->image.reference && !is_shared("/etc", sandbox) &&
	    (file_mode(AT_FDCWD, "/etc", 0) & S_IROTH))
		places_add(&targets->etc, "/etc", "/etc");
}

int own_aim(struct witnesses *witnesses, const struct own_sandbox *sandbox, struct error *err)
{
	struct probe_targets *targets = &witnesses->targets;
	struct stat terminals;

	if (stat("/dev/pts", &terminals) == 0)
		targets->host_terminals = terminals.st_dev;
	targets->mounts = sandbox->mounts;
	targets->no_network = sandbox->policy->network.none;
	targets->report_only = sandbox->policy->network.rules.report;
	targets->loopback_udp = sandbox->policy->network.loopback_udp;
	targets->user_namespaces = sandbox->policy->user_namespaces;
	targets->idmapped = caller()->is_root;
	targets->canary = sandbox->policy->canary;
	targets->canary_address = targets->canary.host.address;
	add_secrets(&targets->state, sandbox->secret.state, sandbox);
	targets->credentials = own_secrets(sandbox);
	targets->hard_links = sandbox->policy->hard_links;
	aim_at_second_layers(targets, sandbox);
	aim_at_broker(targets, sandbox->policy);
	FOR_EACH (path, sandbox->git_paths) {
		add_everywhere(&targets->git, *path, sandbox);
		FOR_EACH (place, mount_plan_locate(sandbox->mounts, *path))
			if (path_within(*place, INNER_RUNTIME))
				places_add(&targets->git, *path, *place);
	}
	FOR_EACH (grant, sandbox->policy->grants)
		if (grant->kind == GRANT_FILES && !grant->writable)
			APPEND(targets->read_only, grant->target);
	FOR_EACH (path, sandbox->policy->probe_paths) {
		strings shown = mount_plan_locate(sandbox->mounts, *path);

		if (!shown.count && is_beyond_the_view(*path, sandbox))
			places_add(&targets->canaries, *path, *path);
		else if (!shown.count)
			return fail_unseen(pool_format("the task cannot see %s", *path), err);
		FOR_EACH (place, shown)
			APPEND(targets->canaries,
			       (struct place){ *place, *path, .role = PLACE_USERS });
	}
	return 0;
}

int own_read_findings(int channel, struct findings *findings, struct error *err)
{
	*findings = findings_all(inconclusive(CAUSE_NOT_RUN, "an earlier probe did not finish"));
	if (fcntl(channel, F_SETFL, O_NONBLOCK) < 0)
		return fail_errno(err, "cannot read the probes' findings");
	for (size_t i = 0; i < WALL_COUNT; i++) {
		struct finding *finding = &findings->of[i];

		if (channel_receive(channel, finding, sizeof *finding) < 0) {
			*finding = errno == EAGAIN
					   ? inconclusive("timeout", "the probe took over %d s",
							  PROBE_WAIT_SECONDS)
				   : errno == EPROTO
					   ? inconclusive("garbled",
							  "the probe's report made no sense")
					   : inconclusive("crashed",
							  "the probe ended without a report");
			return 0;
		}
		finding->cause[sizeof finding->cause - 1] = '\0';
		finding->detail[sizeof finding->detail - 1] = '\0';
	}
	return 0;
}

int own_gather(struct witnesses *witnesses, int channel, struct poll_callback callback,
	       struct findings *findings, struct error *err)
{
	/* The findings wait in the channel until the probes are done, which saves a wake-up for
	 * each. */
	TRY(witnesses_wait(witnesses, (struct pollfd){ .fd = channel, .events = POLLRDHUP },
			   clock_now() + SECONDS(PROBE_WAIT_SECONDS), &callback, err));

	int result = own_read_findings(channel, findings, err);
	const struct finding *files = &findings->of[wall_index("fs_confinement")];

	witnesses_testify(witnesses, findings);
	if (result == 0 && text_equal(files->cause, CAUSE_PATH_NOT_VISIBLE))
		return fail_unseen(files->detail, err);
	return result;
}
