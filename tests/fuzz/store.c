/* A store's list of layers, and a pack's index: root copies that from another user's git. */
#include "tests/fuzz/fuzz.h"

#include "store/layers.h"

static void check_layers(struct slice input)
{
	struct layers layers;

	scratch_file(LAYERS_FILE, input);
	layers_read(scratch.path, true, &layers);

	strings packs = layers_packs(&layers);

	FOR_EACH (name, packs)
		assert(pack_is_name(*name));
	FOR_EACH (layer, layers.all) {
		strings tips = tips_all(layer->tips);

		FOR_EACH (tip, tips)
			assert(text_made_of(*tip, TEXT_HEX));
	}
}

/* The pack is the index without its own checksum, so that the two always belong together. */
static void check_index(struct slice input)
{
	enum { WIDTH = 20 };
	struct pack pack = { .name = "pack-0" };

	if (input.size < WIDTH)
		return;
	scratch_file("pack-0.idx", input);
	input.size -= WIDTH;
	scratch_file("pack-0.pack", input);
	if (pack_open(&pack, scratch.path, "sha1") < 0)
		return;

	strings objects = text_words(pack_list(&pack));

	assert(objects.count == pack.count && pack.count * WIDTH < input.size);
	FOR_EACH (object, objects)
		assert(pack_has(&pack, *object) || pack.count > 1);
	pack_close(&pack);
}

static void fuzz(struct slice input)
{
	check_layers(input);
	check_index(input);
}
