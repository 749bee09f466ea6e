/* docker version, info and context: Docker's shapes, with what is true of cordon. */
#include "cli/docker/container.h"

#include "base/files.h"
#include "base/text.h"
#include "base/version.h"
#include "common/caller.h"
#include "policy/plan/image_root.h"
#include "store/images/platform.h"
#include "store/images/upkeep.h"
#include "task/limits/cgroup.h"

#include <sys/utsname.h>
#include <unistd.h>

/* The release whose command line cordon follows. Scripts choose their flags by these numbers. */
#define DOCKER_VERSION "28.0.0"
#define DOCKER_API_VERSION "1.48"
#define OWN_VERSION VERSION "+" COMMIT
#define CONTEXT "default"

/* clang-format off */
static const char version_text[] =
	"Client: {{.Client.Platform.Name}}, in place of Docker\n"
	" Version:      {{.Client.Version}}\n"
	" API version:  {{.Client.APIVersion}}\n"
	" OS/Arch:      {{.Client.Os}}/{{.Client.Arch}}\n"
	" Context:      {{.Client.Context}}\n"
	"\n"
	"Server: {{.Server.Platform.Name}}, with no daemon\n"
	" Engine:\n"
	"  Version:     {{.Server.Version}}\n"
	"  API version: {{.Server.APIVersion}}\n"
	"  OS/Arch:     {{.Server.Os}}/{{.Server.Arch}}";

static const char info_text[] =
	"Client: {{.ClientInfo.Platform.Name}}, in place of Docker\n"
	" Version: {{.ClientInfo.Version}}\n"
	" Context: {{.ClientInfo.Context}}\n"
	"\n"
	"Server:\n"
	" Containers: {{.Containers}}\n"
	"  Running: {{.ContainersRunning}}\n"
	"  Paused: {{.ContainersPaused}}\n"
	"  Stopped: {{.ContainersStopped}}\n"
	" Images: {{.Images}}\n"
	" Server Version: {{.ServerVersion}}\n"
	" Storage Driver: {{.Driver}}\n"
	" Cgroup Version: {{.CgroupVersion}}\n"
	" Swarm: {{.Swarm.LocalNodeState}}\n"
	" Default Runtime: {{.DefaultRuntime}}\n"
	" Security Options:{{range .SecurityOptions}}\n"
	"  {{index (split (slice . 5) \",\") 0}}{{end}}\n"
	" Kernel Version: {{.KernelVersion}}\n"
	" Operating System: {{.OperatingSystem}}\n"
	" OSType: {{.OSType}}\n"
	" Architecture: {{.Architecture}}\n"
	" CPUs: {{.NCPU}}\n"
	" Total Memory: %.4gGiB\n"
	" Name: {{.Name}}\n"
	" Docker Root Dir: {{.DockerRootDir}}";
/* clang-format on */

static int print(const char *format, const char *usual, const json_t *object, struct error *err)
{
	const char *text;

	TRY(template_fill(format[0] ? format : usual, object, &text, err));
	puts(text);
	return 0;
}

static struct utsname kernel(void)
{
	struct utsname names = { 0 };

	uname(&names);
	return names;
}

/* What the client and the server have in common, as they are one program. */
static json_t *side_with(json_t *more)
{
	struct platform platform;

	platform_parse(NULL, &platform, IGNORED);

	json_t *side =
		json_pack("{s{ss} ss ss ss ss ss}", "Platform", "Name", "cordon " OWN_VERSION,
			  "Version", DOCKER_VERSION, "ApiVersion", DOCKER_API_VERSION, "GitCommit",
			  COMMIT, "Os", platform.system, "Arch", platform.architecture);

	json_object_update_new(side, more);
	return side;
}

static json_t *client(void)
{
	return side_with(json_pack("{ss ss s[]}", "DefaultAPIVersion", DOCKER_API_VERSION,
				   "Context", CONTEXT, "Plugins"));
}

static int show_version(struct docker_request *request, struct error *err)
{
	json_t *server =
		json_pack("{s[{ss ss s{}} {ss ss s{}}] ss so sb}", "Components", "Name", "Engine",
			  "Version", DOCKER_VERSION, "Details", "Name", "cordon", "Version",
			  OWN_VERSION, "Details", "MinAPIVersion", DOCKER_API_VERSION,
			  "KernelVersion", json_text(kernel().release), "Experimental", false);
	json_auto_t *version =
		json_pack("{so so}", "Client", client(), "Server", side_with(server));

	return print(request->format, version_text, version, err);
}

static int show_version_line(struct docker_request *request, struct error *err)
{
	return print(request->format,
		     "Docker version " DOCKER_VERSION ", build cordon-" OWN_VERSION, NULL, err);
}

static json_int_t count_with_status(task_rows tasks, const char *status)
{
	json_int_t count = 0;

	FOR_EACH (task, tasks)
		count += container_is(task, status);
	return count;
}

/* "rootless" tells a client that what a container writes is the caller's, with no -u. */
static json_t *security_options(void)
{
	return json_pack("[s s s s*]", "name=seccomp,profile=builtin", "name=cgroupns",
			 "name=no-new-privileges", caller()->is_root ? NULL : "name=rootless");
}

static json_t *describe_system(const struct state *state, task_rows tasks, stored_images images)
{
	const struct utsname names = kernel();
	const char *system = root_description(&(struct image){ 0 });
	const char *end = strstr(system, ", kernel ");
	json_int_t running = count_with_status(tasks, "running");
	json_int_t paused = count_with_status(tasks, "paused");

	/* clang-format off */
	return json_pack("{sI sI sI sI sI ss s[] ss ss ss ss so so ss so sI sI so so s[] sb ss s{s{}} ss s{ss sb} so so sn}",
		"Containers", (json_int_t)tasks.count,
		"ContainersRunning", running,
		"ContainersPaused", paused,
		"ContainersStopped", (json_int_t)tasks.count - running - paused,
		"Images", (json_int_t)images.count,
		"Driver", "overlay",
		"DriverStatus",
		"SystemTime", clock_stamp(clock_calendar()).text,
		"LoggingDriver", "local",
		"CgroupDriver", cgroup_version() ? "cgroupfs" : "none",
		"CgroupVersion", pool_format("%d", cgroup_version()),
		"KernelVersion", json_text(names.release),
		"OperatingSystem", json_text(end ? pool_slice(system, (size_t)(end - system)) : system),
		"OSType", "linux",
		"Architecture", json_text(names.machine),
		"NCPU", (json_int_t)sysconf(_SC_NPROCESSORS_ONLN),
		"MemTotal", (json_int_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
		"DockerRootDir", json_text(state->path),
		"Name", json_text(names.nodename),
		"Labels",
		"ExperimentalBuild", false,
		"ServerVersion", DOCKER_VERSION,
		"Runtimes", "cordon",
		"DefaultRuntime", "cordon",
		"Swarm", "LocalNodeState", "inactive", "ControlAvailable", false,
		"SecurityOptions", security_options(),
		"ClientInfo", client(),
		"Warnings");
	/* clang-format on */
}

static int show_info(struct docker_request *request, struct error *err)
{
	stored_images images = { 0 };
	task_rows tasks = { 0 };
	struct state state;

	TRY(state_open(&state, err));
	TRY(listing_gather(&state, true, &tasks, err));
	TRY(images_list(&state, &images, err));

	json_auto_t *info = describe_system(&state, tasks, images);
	double memory = (double)json_get_number(info, "MemTotal", 0) / (double)MIB(1024);

	return print(request->format, pool_format(info_text, memory), info, err);
}

static int show_context(struct docker_request *request, struct error *err)
{
	return print(request->format, CONTEXT, NULL, err);
}

static int list_contexts(struct docker_request *request, struct error *err)
{
	json_auto_t *headings =
		json_pack("{ss ss ss ss ss}", "Current", "", "Description", "DESCRIPTION",
			  "DockerEndpoint", "DOCKER ENDPOINT", "Error", "ERROR", "Name", "NAME");
	json_auto_t *rows = json_pack("[{sb ss ss ss ss}]", "Current", true, "Description",
				      "cordon, with no daemon", "DockerEndpoint", "", "Error", "",
				      "Name", CONTEXT);

	return template_print_list(request->quiet ? "{{.Name}}" : request->format,
				   "{{.Name}}{{if .Current}} *{{end}}\t{{.Description}}\t"
				   "{{.DockerEndpoint}}\t{{.Error}}",
				   headings, rows, err);
}

/* Its host is empty, since a client would go to any socket that it named. */
static int inspect_context(struct docker_request *request, struct error *err)
{
	json_auto_t *contexts =
		json_pack("[{ss s{} s{s{ss sb}}}]", "Name", CONTEXT, "Metadata", "Endpoints",
			  "docker", "Host", "", "SkipTLSVerify", false);

	FOR_EACH (name, request->operands)
		if (!text_equal(*name, CONTEXT))
			return fail(err,
				    "context \"%.200s\" does not exist; there is only " CONTEXT,
				    *name);
	return template_print_details(request->format, contexts, err);
}

/* clang-format off */
static const struct docker_flag context_flags[] = {
	{ "format", 0, "TEMPLATE", flag_set_text, REQUEST_FIELD(format) },
	{ "quiet", 'q', NULL, flag_set_switch, REQUEST_FIELD(quiet) },
	{ 0 },
};

const struct docker_command docker_system_commands[] = {
	{ "version", "", NULL, docker_format_flags, .carry_out = show_version },
	{ "--version,-v", "", NULL, docker_no_flags, .carry_out = show_version_line },
	{ "info,system info", "", "status", docker_format_flags, .carry_out = show_info },
	{ "context show", "", NULL, docker_no_flags, .carry_out = show_context },
	{ "context ls,context list", "", NULL, context_flags, .carry_out = list_contexts },
	{ "context inspect", "[CONTEXT]", NULL, docker_format_flags, 0, 1, .carry_out = inspect_context },
	{ 0 },
};
/* clang-format on */
