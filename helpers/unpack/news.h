/* What the unpacker tells cordon. If cordon is gone, the unpacker ends. */
#pragma once

#include "store/images/protocol.h"

void news_send(enum news_kind kind, int64_t number, const struct error *trouble);
/* Starts the percentage afresh, for `bytes` that are to be read. */
void news_expect(int64_t bytes);
void news_advance(int64_t bytes);
