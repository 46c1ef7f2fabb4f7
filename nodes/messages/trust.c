#include "nodes/messages/trust.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "nodes/messages/common.h"
#include "nodes/messages/lookup.h"

static bool add_named(SgTrust *trust, X509 *certificate)
{
    const bool added = certificate && sk_X509_push(trust->named, certificate) > 0;
    if (!added)
        X509_free(certificate);
    return added;
}

SgStatus sg_trust_init(SgTrust *trust, const char *host, const char *certificate, SgError *error)
{
    *trust = (SgTrust){ .host = host, .named = sk_X509_new_null() };
    if (!trust->named)
        return sg_lacks_memory(error);
    if (!*certificate)
        return SG_OK;
    FILE *file = fopen(certificate, "rbe");
    if (!file)
        return sg_error_set(error, SG_ERROR_GRAPH, "certificate %s cannot be read: %s", certificate,
                            strerror(errno));
    while (add_named(trust, PEM_read_X509(file, NULL, NULL, NULL)))
        continue;
    /* Browsers and Windows save DER. */
    if (!sk_X509_num(trust->named) && !fseek(file, 0, SEEK_SET))
        add_named(trust, d2i_X509_fp(file, NULL));
    fclose(file);
    ERR_clear_error();
    return sk_X509_num(trust->named)
               ? SG_OK
               : sg_error_set(error, SG_ERROR_GRAPH,
                              "certificate %s cannot be read: it is neither PEM nor DER",
                              certificate);
}

void sg_trust_release(SgTrust *trust)
{
    sk_X509_pop_free(trust->named, X509_free);
    X509_STORE_free(trust->store);
}

/* A server's own certificate is known by its key, whatever its names and dates. */
static int verify(X509_STORE_CTX *check, void *opaque)
{
    SgTrust *trust = opaque;
    for (int i = 0; i < sk_X509_num(trust->named); i++)
        if (!X509_cmp(X509_STORE_CTX_get0_cert(check), sk_X509_value(trust->named, i)))
            return 1;
    X509_VERIFY_PARAM *rules = X509_STORE_CTX_get0_param(check);
    X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN);
    X509_VERIFY_PARAM_set_hostflags(rules, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    const int has_host = sg_host_is_numeric(trust->host)
                             ? X509_VERIFY_PARAM_set1_ip_asc(rules, trust->host)
                             : X509_VERIFY_PARAM_set1_host(rules, trust->host, 0);
    const bool is_valid = has_host && X509_verify_cert(check) > 0;
    trust->flaw = is_valid ? X509_V_OK : X509_STORE_CTX_get_error(check);
    return is_valid;
}

static X509_STORE *load_store(const SgTrust *trust)
{
    X509_STORE *store = X509_STORE_new();
    bool loaded = store && X509_STORE_set_default_paths(store);
    for (int i = 0; loaded && i < sk_X509_num(trust->named); i++)
        loaded = X509_STORE_add_cert(store, sk_X509_value(trust->named, i));
    if (loaded)
        return store;
    X509_STORE_free(store);
    return NULL;
}

bool sg_trust_apply(SgTrust *trust, SSL_CTX *context)
{
    if (!trust->store && !(trust->store = load_store(trust)))
        return false;
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_cert_verify_callback(context, verify, trust);
    return SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) &&
           SSL_CTX_set1_verify_cert_store(context, trust->store);
}

const char *sg_trust_take_refusal(SgTrust *trust)
{
    const int flaw = trust->flaw;
    trust->flaw = X509_V_OK;
    switch (flaw) {
    case X509_V_OK:
        return NULL;
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
        return "no known authority has signed it; to trust it, name it in certificate";
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
        return "it is for another host";
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
        return "it is not valid at today's date";
    default:
        return X509_verify_cert_error_string(flaw);
    }
}
