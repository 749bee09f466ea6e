/* Puts one entry of a layer into the root. */
#pragma once

#include "base/error.h"

#include <archive.h>

int entry_apply(struct archive *layer, struct archive_entry *entry, struct error *err);
