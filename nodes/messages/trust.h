/* Which servers to believe: those that the system trusts, and those that the sink's `certificate`
 * vouches for. Both transports leave the whole check to this. */
#ifndef SG_MESSAGES_TRUST_H
#define SG_MESSAGES_TRUST_H

#include <openssl/ssl.h>

#include "nodes/messages/module.h"

typedef struct SgTrust {
    const char *host;
    STACK_OF(X509) * named;
    X509_STORE *store; /* loaded for the first connection */
    int flaw;          /* of the certificate that it saw last */
} SgTrust;

/* `certificate` may be "". sg_trust_release() has to follow, also after a failure. */
SgStatus sg_trust_init(SgTrust *trust, const char *host, const char *certificate, SgError *error);
void sg_trust_release(SgTrust *trust);

/* Has the context's connections checked. Returns false if there is no memory. */
bool sg_trust_apply(SgTrust *trust, SSL_CTX *context);

/* Why a certificate was refused since the last call, or NULL. */
const char *sg_trust_take_refusal(SgTrust *trust);

#endif
