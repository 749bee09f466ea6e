#include "helpers/broker/authority.h"

#include "base/files.h"
#include "base/text.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

/* Longer than the longest --timeout, and no longer than browsers accept. */
enum { VALID_DAYS = 396, SERIAL_BITS = 127 };

struct holder {
	EVP_PKEY *key;
	X509 *certificate;
};

struct extension {
	int id;
	const char *value;
};

static void release(struct holder *holder)
{
	EVP_PKEY_free(holder->key);
	X509_free(holder->certificate);
}

static bool set_serial(X509 *certificate)
{
	BIGNUM *serial = BN_new();
	bool is_set = serial && BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
		      BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate));

	BN_free(serial);
	return is_set;
}

static bool extend(X509 *certificate, X509 *issuer, const struct extension *extensions)
{
	X509V3_CTX context = { 0 };
	bool is_added = true;

	X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
	for (; is_added && extensions->id; extensions++) {
		X509_EXTENSION *made =
			X509V3_EXT_nconf_nid(NULL, &context, extensions->id, extensions->value);

		is_added = made && X509_add_ext(certificate, made, -1);
		X509_EXTENSION_free(made);
	}
	return is_added;
}

static bool issue(struct holder *holder, const char *name, const struct holder *issuer,
		  const struct extension *extensions)
{
	X509 *certificate = holder->certificate = X509_new();

	holder->key = EVP_EC_gen("P-256");
	return holder->key && certificate && X509_set_version(certificate, X509_VERSION_3) &&
	       set_serial(certificate) &&
	       X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, NULL) &&
	       X509_time_adj_ex(X509_getm_notAfter(certificate), VALID_DAYS, 0, NULL) &&
	       X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
					  (const unsigned char *)name, -1, -1, 0) &&
	       X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate)) &&
	       X509_set_pubkey(certificate, holder->key) &&
	       extend(certificate, issuer->certificate, extensions) &&
	       X509_sign(certificate, issuer->key, EVP_sha256());
}

static const char *alternative_names(const struct order *order)
{
	strings names = { 0 };

	FOR_EACH (site, order->sites)
		APPEND(names, pool_format("%s:%s", site->rule.host.address.family ? "IP" : "DNS",
					  site->rule.host.name));
	return text_join(names, ",");
}

static bool print(X509 *certificate, struct broker_greeting *greeting)
{
	BIO *text = BIO_new(BIO_s_mem());
	bool is_printed = text && PEM_write_bio_X509(text, certificate) &&
			  BIO_read(text, greeting->authority, sizeof greeting->authority - 1) > 0;

	BIO_free(text);
	return is_printed;
}

int authority_equip(const struct order *order, SSL_CTX *server, struct broker_greeting *greeting,
		    struct error *err)
{
	static const struct extension of_authority[] = {
		{ NID_basic_constraints, "critical,CA:TRUE,pathlen:0" },
		{ NID_key_usage, "critical,keyCertSign" },
		{ NID_subject_key_identifier, "hash" },
		{ 0 },
	};
	const struct extension of_server[] = {
		{ NID_basic_constraints, "critical,CA:FALSE" },
		{ NID_key_usage, "critical,digitalSignature" },
		{ NID_ext_key_usage, "serverAuth" },
		{ NID_subject_key_identifier, "hash" },
		{ NID_authority_key_identifier, "keyid:always" },
		{ NID_subject_alt_name, alternative_names(order) },
		{ 0 },
	};
	__attribute__((cleanup(release))) struct holder authority = { 0 };
	__attribute__((cleanup(release))) struct holder own = { 0 };

	if (issue(&authority, pool_format("cordon task authority %s", random_hex(8)), &authority,
		  of_authority) &&
	    issue(&own, "cordon broker", &authority, of_server) &&
	    print(authority.certificate, greeting) &&
	    SSL_CTX_use_cert_and_key(server, own.certificate, own.key, NULL, 1))
		return 0;
	return fail(err, "cannot make the task's certificates: %s",
		    ERR_error_string(ERR_get_error(), NULL));
}
