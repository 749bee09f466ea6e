/* A store's layers file and, behind a "|", the index of its pack. */
#include "tests/fuzz/fuzz.h"

#include "store/objects/layers.h"

#define PACK "pack-01"

enum { WIDTH = 20 };

static void check_pack(const struct pack *pack)
{
	const char *list = pack_list(pack);
	strings names = text_lines(list);
	bool is_sorted = true;

	assert(names.count == pack->count);
	for (size_t i = 1; i < names.count; i++)
		is_sorted &= strcmp(names.items[i - 1], names.items[i]) <= 0;
	FOR_EACH (name, names)
		assert(pack_has(pack, *name) || !is_sorted);
}

/* Pack names become paths, and tips become lines for git. */
static void check_layers(const struct layers *layers)
{
	strings packs = layers_packs(layers);

	FOR_EACH (name, packs)
		assert(pack_is_name(*name));
	FOR_EACH (layer, layers->all) {
		strings tips = tips_all(layer->tips);

		FOR_EACH (tip, tips) {
			assert(text_made_of(*tip, TEXT_HEX));
			layers_have(layers, layers->all.count, *tip);
		}
		check_pack(&layer->pack);
	}
}

static void fuzz(struct slice input)
{
	struct worktree part = { .source.object_format = "sha1" };
	const struct repo_store store = { .part = &part, .path = scratch.path };
	struct slice text;

	read_part(&input, '|', &text);
	scratch_file(LAYERS_FILE, text);
	scratch_file(PACK ".idx", input);
	/* A pack ends with the checksum that its index has before its own. */
	scratch_file(PACK ".pack", input.size < 2 * (size_t)WIDTH
					   ? input
					   : (struct slice){ input.bytes, input.size - WIDTH });
	for (int whole = 0; whole < 2; whole++) {
		autocloselayers struct layers layers = { 0 };

		layers_read(scratch.path, whole, &layers);
		layers_open(&store, &layers);
		check_layers(&layers);
	}
}
