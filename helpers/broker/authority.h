/*
 * The task's own certificate authority. It signs one certificate, which names every brokered host,
 * and its key is gone before this returns: it can vouch for no other name, whoever asks.
 */
#pragma once

#include "helpers/broker/protocol.h"

#include <openssl/types.h>

/* Gives `server` that certificate and its key, and `greeting` the authority's certificate. */
int authority_equip(const struct order *order, SSL_CTX *server, struct broker_greeting *greeting,
		    struct error *err);
