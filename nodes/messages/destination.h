/* Where a sink's messages go: its URL, taken apart. */
#ifndef SG_MESSAGES_DESTINATION_H
#define SG_MESSAGES_DESTINATION_H

#include "nodes/messages/module.h"

typedef struct SgDestination {
    const SgOutboxParams *params;
    const struct SgTransport *transport;
    bool is_secure;
    char *host; /* with no brackets */
    int port;
    char *user, *password; /* decoded, or NULL */
    char *path;            /* decoded, from its slash on */
    char label[400];       /* names it in messages, and has no secret */
} SgDestination;

/* sg_destination_release() has to follow, also after a failure. */
SgStatus sg_destination_parse(SgDestination *destination, const SgOutboxParams *params,
                              SgError *error);
void sg_destination_release(SgDestination *destination);

/* Tells destinations apart by all but their login, query and headers. Spools are named by it. */
uint32_t sg_destination_hash(const SgDestination *destination);

#endif
