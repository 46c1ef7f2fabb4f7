/* A transport is one protocol that carries messages. Each is a table in a file of its own. Only the
 * sender's thread calls it, but for check(). */
#ifndef SG_MESSAGES_TRANSPORT_H
#define SG_MESSAGES_TRANSPORT_H

#include <stdarg.h>

#include "nodes/messages/common.h"
#include "nodes/messages/destination.h"
#include "nodes/messages/lookup.h"
#include "nodes/messages/trust.h"

enum {
    SG_MOST_IN_FLIGHT = 64,
    SG_CONNECT_SECONDS = 10,
    SG_ANSWER_SECONDS = 60,
};

typedef enum SgFault {
    SG_FAULT_NONE,
    SG_FAULT_UNREACHABLE,
    SG_FAULT_CUT_OFF, /* a connection that had worked is broken, perhaps because of a message */
    SG_FAULT_BUSY,    /* the server asks for the message later */
    SG_FAULT_DENIED,  /* the password, the certificate or the address is wrong */
    SG_FAULT_REFUSED, /* the server will never take the oldest message in flight */
} SgFault;

/* A sender's way to its server. */
typedef struct SgLink {
    const SgDestination *destination;
    SgTrust *trust;
    int wake; /* a descriptor that ends a wait by being readable */
    SgAddresses addresses;
    void *state; /* the transport's, zeros at first */

    /* For the transport to set. */
    bool is_ready; /* for send() */
    int delivered; /* how many more of the oldest messages in flight have arrived */
    SgFault fault; /* it comes after those; hang_up() follows any but a refusal */
    char reason[256];
    double retry_after; /* seconds, if the server has named any */
} SgLink;

typedef struct SgScheme {
    const char *name;
    int port;
} SgScheme;

typedef struct SgTransport {
    SgScheme schemes[2]; /* plain, and with TLS */
    bool path_is_secret;
    int most_in_flight;
    double lifetime; /* seconds after which the host is looked up again, or 0 while it answers */
    size_t state_size;

    SgStatus (*check)(const SgDestination *destination, SgError *error);
    /* These two only begin their work, and wait() goes on with it. */
    void (*connect)(SgLink *link);
    void (*send)(SgLink *link, const SgMessage *message);
    void (*wait)(SgLink *link, int timeout_ms);
    /* Forgets the messages in flight. It may be called without a connection. */
    void (*hang_up)(SgLink *link);
    /* The last call. It may take a moment to say goodbye. */
    void (*leave)(SgLink *link);
} SgTransport;

extern const SgTransport sg_transport_mqtt, sg_transport_http;

/* The first fault stands, since the rest follow from it. */
__attribute__((format(printf, 3, 4))) static inline void sg_link_fail(SgLink *link, SgFault fault,
                                                                      const char *format, ...)
{
    if (link->fault)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(link->reason, sizeof(link->reason), format, args);
    va_end(args);
    link->fault = fault;
}

/* For a connection that has failed: blames the server's certificate, if that was why. */
static inline void sg_link_check_trust(SgLink *link)
{
    const char *refusal = sg_trust_take_refusal(link->trust);
    if (refusal)
        sg_link_fail(link, SG_FAULT_DENIED, "its certificate is refused: %s", refusal);
}

#endif
