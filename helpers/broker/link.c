#include "helpers/broker/link.h"

#include "base/cleanup.h"

#include <limits.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>

#define ONLY_HTTP_1 (const unsigned char *)"\x08http/1.1"

enum { RECORD_SIZE = 16 << 10, ONLY_HTTP_1_SIZE = 9 };

static int choose_protocol(SSL *tls, const unsigned char **chosen, unsigned char *size,
			   const unsigned char *offered, unsigned offered_size, void *context)
{
	(void)tls;
	(void)context;
	return SSL_select_next_proto((unsigned char **)chosen, size, ONLY_HTTP_1, ONLY_HTTP_1_SIZE,
				     offered, offered_size) == OPENSSL_NPN_NEGOTIATED
		       ? SSL_TLSEXT_ERR_OK
		       : SSL_TLSEXT_ERR_NOACK;
}

static SSL_CTX *make_context(const SSL_METHOD *method)
{
	SSL_CTX *context = SSL_CTX_new(method);

	if (!context || (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION &&
			 !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION)))
		return NULL;
	/* Many peers end without a goodbye. HTTP's own framing shows whether something is missing.
	 */
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET |
					     SSL_OP_IGNORE_UNEXPECTED_EOF);
	SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE |
					  SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
					  SSL_MODE_RELEASE_BUFFERS);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_read_ahead(context, 1);
	return context;
}

int tls_contexts_make(struct tls_contexts *contexts, struct error *err)
{
	*contexts = (struct tls_contexts){ make_context(TLS_server_method()),
					   make_context(TLS_client_method()) };
	if (!contexts->server || !contexts->client ||
	    SSL_CTX_set_alpn_protos(contexts->client, ONLY_HTTP_1, ONLY_HTTP_1_SIZE) != 0)
		return fail(err, "cannot set up TLS: %s", ERR_error_string(ERR_get_error(), NULL));
	SSL_CTX_set_alpn_select_cb(contexts->server, choose_protocol, NULL);
	SSL_CTX_set_verify(contexts->client, SSL_VERIFY_PEER, NULL);
	return 0;
}

void site_load_trust(struct order *order, struct site *site)
{
	FOR_EACH (other, order->sites)
		if (!site->trust && other->authorities == site->authorities)
			site->trust = other->trust;
	if (site->trust)
		return;

	BIO *text = BIO_new_mem_buf(site->authorities, -1);

	site->trust = X509_STORE_new();
	/* On past one that is damaged, as the text may be that of several files. */
	for (int left = INT_MAX;
	     text && site->trust && BIO_pending(text) > 0 && BIO_pending(text) < left;) {
		left = BIO_pending(text);

		X509 *certificate = PEM_read_bio_X509_AUX(text, NULL, NULL, NULL);

		if (certificate)
			X509_STORE_add_cert(site->trust, certificate);
		X509_free(certificate);
	}
	BIO_free(text);
}

static void give_up(struct link *link, const char *failure)
{
	link->has_ended = link->is_deaf = true;
	link->failure = failure ? failure : "TLS failed";
}

void link_accept(struct link *link, SSL_CTX *server)
{
	struct slice early = buffered(&link->in);
	BIO *socket = BIO_new_socket(link->fd, BIO_NOCLOSE);
	BIO *ahead = BIO_new(BIO_f_buffer());

	link->tls = SSL_new(server);
	if (!link->tls || !socket || !ahead || !BIO_up_ref(socket) ||
	    BIO_set_buffer_read_data(ahead, (void *)early.bytes, (long)early.size) <= 0)
		_exit(STATUS_FAILED);
	SSL_set_bio(link->tls, BIO_push(ahead, socket), socket);
	SSL_set_accept_state(link->tls);
	buffer_free(&link->in);
}

void link_connect(struct link *link, SSL_CTX *client, const struct site *site)
{
	const struct host *host = &site->rule.host;
	SSL *tls = link->tls = SSL_new(client);

	if (!tls || !site->trust || !SSL_set_fd(tls, link->fd) ||
	    !SSL_set1_verify_cert_store(tls, site->trust) ||
	    !(host->address.family ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host->name)
				   : SSL_set_tlsext_host_name(tls, host->name) &&
					     SSL_set1_host(tls, host->name)))
		_exit(STATUS_FAILED);
	SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS |
				       X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
	SSL_set_connect_state(tls);
}

/* For a call that moved nothing. Returns whether it never will. */
static bool is_over(struct link *link, int result, int plain_cause)
{
	bool must_wait = result < 0 && errno == EAGAIN;
	int cause = link->tls	? SSL_get_error(link->tls, result)
		    : must_wait ? plain_cause
				: SSL_ERROR_SYSCALL;

	if (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE) {
		link->wants |= cause == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
		return false;
	}
	if (cause == SSL_ERROR_SSL)
		give_up(link, ERR_reason_error_string(ERR_get_error()));
	return true;
}

bool link_shake_hands(struct link *link)
{
	if (!link->tls || link->has_shaken_hands || link->has_ended)
		return false;
	ERR_clear_error();

	int result = SSL_do_handshake(link->tls);

	link->has_shaken_hands = result == 1;
	if (result != 1 && is_over(link, result, 0))
		link->has_ended = link->is_deaf = true;
	return link->has_shaken_hands || link->has_ended;
}

const char *link_certificate_fault(const struct link *link)
{
	long result = SSL_get_verify_result(link->tls);

	return result == X509_V_OK ? NULL : X509_verify_cert_error_string(result);
}

bool link_read(struct link *link)
{
	static char record[RECORD_SIZE];

	if (link->has_ended || buffer_size(&link->in) >= RECORD_SIZE ||
	    (link->tls && !link->has_shaken_hands))
		return false;
	ERR_clear_error();

	int got = link->tls ? SSL_read(link->tls, record, sizeof record)
			    : (int)read(link->fd, record, sizeof record);

	if (got > 0)
		buffer_add(&link->in, (struct slice){ record, (size_t)got });
	else if (is_over(link, got, SSL_ERROR_WANT_READ))
		link->has_ended = true;
	return got > 0 || link->has_ended;
}

bool link_write(struct link *link)
{
	struct slice bytes = buffered(&link->out);

	if (!bytes.size || (link->tls && !link->has_shaken_hands && !link->is_deaf))
		return false;
	ERR_clear_error();

	int sent = link->is_deaf ? (int)bytes.size
		   : link->tls	 ? SSL_write(link->tls, bytes.bytes, (int)bytes.size)
				 : (int)write(link->fd, bytes.bytes, bytes.size);

	if (sent > 0)
		buffer_drop(&link->out, (size_t)sent);
	else if (is_over(link, sent, SSL_ERROR_WANT_WRITE))
		link->is_deaf = true;
	return sent > 0 || link->is_deaf;
}

void link_shut(struct link *link, bool cleanly)
{
	if (cleanly && link->has_shaken_hands && !link->is_deaf)
		SSL_shutdown(link->tls);
	/* What still comes is only thrown away. */
	SSL_free(link->tls);
	link->tls = NULL;
	link->is_deaf = true;
	shutdown(link->fd, SHUT_WR);
}

void link_close(struct link *link)
{
	SSL_free(link->tls);
	close_fd(&link->fd);
	buffer_free(&link->in);
	buffer_free(&link->out);
	*link = (struct link){ .fd = -1, .has_ended = true, .is_deaf = true };
}
