#include "launcher/delivery.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"

/* In front of each value. */
struct label {
	char name[SECRET_NAME_MOST + 1];
	bool is_file;
	size_t size;
};

static int pack(int parcel, const struct secret_value *value)
{
	struct label label;

	memset(&label, 0, sizeof label);
	text_copy(label.name, sizeof label.name, value->secret->name);
	label.is_file = value->secret->delivery == DELIVER_FILE;
	label.size = value->size;
	return write_all(parcel, &label, sizeof label) < 0
		       ? -1
		       : write_all(parcel, value->bytes, value->size);
}

int delivery_send(int gate, secret_values values, bool with_files)
{
	autoclose int parcel = -1;

	FOR_EACH (value, values) {
		enum delivery delivery = value->secret->delivery;

		if (delivery == DELIVER_BROKER || (delivery == DELIVER_FILE && !with_files))
			continue;
		if (parcel < 0)
			TRY(parcel = open_memory_file("", 0));
		TRY(pack(parcel, value));
	}
	if (parcel < 0)
		return channel_send(gate, "", 1);
	return lseek(parcel, 0, SEEK_SET) < 0 ? -1 : channel_send_fds(gate, &parcel, 1);
}

static int unpack(int parcel, const struct label *label)
{
	char *bytes = pool_zeroed(label->size + 1);

	if (read(parcel, bytes, label->size) != (ssize_t)label->size)
		return -1;
	/* What `cordon exec -e` has set stays. */
	if (!label->is_file)
		return setenv(label->name, bytes, 0);

	autoclose int file = open(path_join(INNER_SECRETS, label->name),
				  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return file < 0 ? -1 : write_all(file, bytes, label->size);
}

int delivery_await(int gate)
{
	autoclose int parcel = -1;
	struct label label;

	TRY(channel_receive_fds(gate, &parcel, 1));
	while (parcel >= 0 && read(parcel, &label, sizeof label) == sizeof label)
		if (unpack(parcel, &label) < 0) {
			complain("cannot deliver the secret %s: %s", label.name, strerror(errno));
			return -1;
		}
	return 0;
}
