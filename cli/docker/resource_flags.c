/*
 * The flags for GPUs, swap, CPU time and logs. None of them can take a wall away, so each does what
 * cordon can do of it, and what cordon cannot do does not stop the run.
 */
#include "base/text.h"
#include "cli/docker/docker.h"
#include "common/patterns.h"
#include "common/string_list.h"
#include "common/units.h"
#include "policy/devices.h"

enum { USUAL_CPU_PERIOD = 100000, GPUS_MOST = 1024, LOG_FILES_MOST = 1000, LOG_LEAST = 4096 };

static int read_count(const char *text, uint64_t most, uint64_t *count, struct error *err)
{
	if (!text_to_number(text, most, count))
		return fail(err, "write a whole number up to %llu", (unsigned long long)most);
	return 0;
}

int resources_take_log_option(struct docker_request *request, const char *value, struct error *err)
{
	const char *size = text_after(value, "max-size=");
	const char *files = text_after(value, "max-file=");

	if (size && !text_equal(size, "-1") && !text_to_size(size, &request->log_file_size))
		return fail(err, "write a size such as 10m");
	return files ? read_count(files, LOG_FILES_MOST, &request->log_files, err) : 0;
}

int resources_take_storage_option(struct docker_request *request, const char *value,
				  struct error *err)
{
	if (!text_after(value, "size="))
		return fail(err, "that is not supported; there is size=");
	request_add(request, "disk-limit", text_after(value, "size="));
	return 0;
}

/* Whether the device is NVIDIA's for one card, such as /dev/nvidia0, and which. */
static const char *card_number(const char *device)
{
	const char *rest = text_after(device, "/dev/nvidia");

	return rest && text_made_of(rest, TEXT_DIGITS) ? rest : NULL;
}

/* "all", a count, or fields such as "device=0,1" and count=2, in the quotes of CSV. */
static int choose_cards(const char *value, strings *numbers, uint64_t *count, struct error *err)
{
	bool lists_devices = false;

	*count = 0;
	FOR_EACH (piece, text_pieces(value, ',')) {
		const char *start = *piece + strspn(*piece, "\"");
		const char *field = pool_slice(start, strcspn(start, "\""));
		const char *amount = text_after(field, "count=") ?: field;

		if (strchr(field, '='))
			lists_devices = text_after(field, "device=");
		if (lists_devices)
			APPEND(*numbers, text_after(field, "device=") ?: field);
		else if (name_matches(amount, "all -1"))
			*count = GPUS_MOST;
		else if (text_made_of(amount, TEXT_DIGITS))
			TRY(read_count(amount, GPUS_MOST, count, err));
	}
	strings_sort_unique(numbers);
	if (strings_contain(*numbers, "all"))
		*count = GPUS_MOST;
	return 0;
}

int resources_take_gpus(struct docker_request *request, const char *value, struct error *err)
{
	strings devices = devices_of_gpus();
	strings numbers = { 0 };
	strings chosen = { 0 };
	uint64_t count;
	uint64_t cards = 0;

	TRY(choose_cards(value, &numbers, &count, err));
	FOR_EACH (device, devices) {
		const char *number = card_number(*device);

		if (number ? cards < count || strings_contain(numbers, number)
			   : count == GPUS_MOST || text_after(*device, "/dev/nvidia")) {
			APPEND(chosen, *device);
			cards += number != NULL;
		}
	}
	if (!chosen.count || (!cards && count != GPUS_MOST)) {
		APPEND(request->notes, "--gpus: this machine has no such GPU that you may open, so "
				       "the task has none");
		return 0;
	}
	FOR_EACH (device, chosen)
		request_add(request, "device", *device);
	APPEND(request->notes, "--gpus shares the devices; the driver's libraries must be in the "
			       "image, or mounted");
	return 0;
}

static int add_cpu_quota(struct docker_request *request, struct error *err)
{
	uint64_t period = 0;
	uint64_t quota = 0;

	if (request->cpu_period && read_count(request->cpu_period, INT32_MAX, &period, err) < 0)
		return fail_within(err, "--cpu-period");
	if (request->cpu_quota && !text_equal(request->cpu_quota, "-1") &&
	    read_count(request->cpu_quota, INT32_MAX, &quota, err) < 0)
		return fail_within(err, "--cpu-quota");
	if (quota)
		request_add(
			request, "cpus",
			pool_format("%.3f", (double)quota / (double)(period ?: USUAL_CPU_PERIOD)));
	return 0;
}

int resources_add_flags(struct docker_request *request, struct error *err)
{
	int64_t log_size;

	if (__builtin_mul_overflow(request->log_file_size, request->log_files ?: 1, &log_size))
		return fail(err, "--log-opt: max-size times max-file is too large");
	if (log_size)
		request_add(request, "log-size",
			    pool_format("%lld",
					(long long)(log_size < LOG_LEAST ? LOG_LEAST : log_size)));
	return add_cpu_quota(request, err);
}
