/* Picks among the images of a layout or an archive by their tags. */
#pragma once

#include "common/json.h"

/* The names of one entry of index.json, or of the manifest.json of 'docker save'. */
typedef strings tag_reader(const json_t *entry);
tag_reader tags_in_index, tags_in_save;

/* Adds the entries with that tag to `chosen`. With "" there must be only one image to choose. */
int tags_choose(const json_t *entries, tag_reader *read_tags, const char *tag, json_t *chosen,
		struct error *err);
