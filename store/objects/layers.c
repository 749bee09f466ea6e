#include "store/objects/layers.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

/*
 * The file has a line for each list, with a word in front so that none is empty: these, then the
 * anchors and the others of each layer, then END. A power cut can leave any part of it.
 */
enum { FORMAT, SOURCE, DIGEST, UNNAMED, PACKS, LATE, REACHED, SHALLOW, TIPS };

#define FORMAT_LINE "layers 1"
#define END "\nend\n"

static strings items_of(const char *line)
{
	const char *rest = line + strcspn(line, " ");

	return text_pieces(rest, ' ');
}

static bool are_names(strings names, bool of_packs)
{
	FOR_EACH (name, names)
		if (of_packs ? !pack_is_name(*name) : !text_made_of(*name, TEXT_HEX))
			return false;
	return true;
}

static bool parse(strings lines, bool whole, struct layers *layers)
{
	if (lines.count <= TIPS || !text_equal(lines.items[FORMAT], FORMAT_LINE))
		return false;

	strings packs = items_of(lines.items[PACKS]);
	strings late = items_of(lines.items[LATE]);

	if (lines.count != TIPS + 2 * packs.count + 1 || !are_names(packs, true) ||
	    (late.count > 1 && !pack_is_name(late.items[1])))
		return false;
	layers->source = text_decode(lines.items[SOURCE]);
	layers->refs_digest = text_after(lines.items[DIGEST], "refs ");
	layers->unnamed = items_of(lines.items[UNNAMED]);
	layers->late_packs = late.count ? late.items[0] : NULL;
	layers->late.name = late.count ? late.items[1] : NULL;
	FOR_EACH (name, packs)
		APPEND(layers->all, (struct layer){ .pack.name = *name });
	if (!whole)
		return true;
	layers->reached = items_of(lines.items[REACHED]);
	layers->shallow = items_of(lines.items[SHALLOW]);

	const char *const *line = lines.items + TIPS;

	FOR_EACH (layer, layers->all) {
		layer->tips.anchors = items_of(*line++);
		layer->tips.others = items_of(*line++);
		if (!are_names(layer->tips.anchors, false) || !are_names(layer->tips.others, false))
			return false;
	}
	return are_names(layers->reached, false);
}

void layers_read(const char *folder, bool whole, struct layers *layers)
{
	size_t size = 0;
	const char *text = read_file(AT_FDCWD, path_join(folder, LAYERS_FILE), MIB(256), &size);

	*layers = (struct layers){ 0 };
	if (text && strlen(text) == size && text_ends_with(text, END) &&
	    !parse(text_split(text, size, '\n'), whole, layers))
		*layers = (struct layers){ 0 };
}

static void add_line(strings *lines, const char *word, strings items)
{
	APPEND(*lines, pool_format("%s %s", word, text_join(items, " ")));
}

int layers_write(const struct repo_store *store, const struct layers *layers, struct error *err)
{
	const char *path = path_join(store->path, LAYERS_FILE);
	strings lines = { 0 };
	strings packs = { 0 };

	FOR_EACH (layer, layers->all)
		APPEND(packs, layer->pack.name);
	APPEND(lines, FORMAT_LINE);
	APPEND(lines, text_encode(store->part->source.common_dir));
	APPEND(lines, pool_format("refs %s", layers->refs_digest));
	add_line(&lines, "unnamed", layers->unnamed);
	add_line(&lines, "packs", packs);
	add_line(&lines, "late", CONCAT(ARGUMENTS(layers->late_packs, layers->late.name)));
	add_line(&lines, "reached", layers->reached);
	add_line(&lines, "shallow", layers->shallow);
	FOR_EACH (layer, layers->all) {
		add_line(&lines, "anchors", layer->tips.anchors);
		add_line(&lines, "others", layer->tips.others);
	}
	if (replace_file(AT_FDCWD, path, pool_format("%s" END, text_join(lines, "\n"))) < 0)
		return fail_errno(err, "cannot write %s", path);
	return 0;
}

void layers_cut(struct layers *layers, size_t count)
{
	while (layers->all.count > count)
		pack_close(&layers->all.items[--layers->all.count].pack);
}

bool layers_open(const struct repo_store *store, struct layers *layers)
{
	const char *format = store->part->source.object_format;
	bool is_sound = !layers->late.name || pack_open(&layers->late, store->path, format) == 0;

	for (size_t i = 0; i < layers->all.count; i++)
		if (pack_open(&layers->all.items[i].pack, store->path, format) < 0) {
			layers_cut(layers, i);
			is_sound = false;
		}
	return is_sound;
}

void layers_close(struct layers *layers)
{
	FOR_EACH (layer, layers->all)
		pack_close(&layer->pack);
	pack_close(&layers->late);
}

bool layers_have(const struct layers *layers, size_t count, const char *object)
{
	for (size_t i = 0; i < count; i++)
		if (pack_has(&layers->all.items[i].pack, object))
			return true;
	return false;
}

strings layers_packs(const struct layers *layers)
{
	strings packs = { 0 };

	FOR_EACH (layer, layers->all)
		APPEND(packs, layer->pack.name);
	strings_extend(&packs, ARGUMENTS(layers->late.name));
	return packs;
}

static strings joined(strings one, strings other)
{
	strings both = { 0 };

	for (size_t i = 0, j = 0; i < one.count || j < other.count;) {
		int order = i == one.count     ? 1
			    : j == other.count ? -1
					       : strcmp(one.items[i], other.items[j]);

		APPEND(both, order <= 0 ? one.items[i] : other.items[j]);
		i += order <= 0;
		j += order >= 0;
	}
	return both;
}

strings tips_all(struct tips tips)
{
	return joined(tips.anchors, tips.others);
}

struct tips tips_joined(struct tips one, struct tips other)
{
	return (struct tips){ .anchors = joined(one.anchors, other.anchors),
			      .others = joined(one.others, other.others) };
}
