/* Finding a host's addresses. The system's call cannot be interrupted, so it gets a thread of its
 * own, which is left behind if the sink closes first. */
#ifndef SG_MESSAGES_LOOKUP_H
#define SG_MESSAGES_LOOKUP_H

#include <stdbool.h>

enum {
    SG_MOST_ADDRESSES = 8
};

typedef struct SgAddresses {
    char text[SG_MOST_ADDRESSES][64];
    int count;
    const char *failure; /* why there are none */
} SgAddresses;

typedef struct SgLookup SgLookup;

/* Returns NULL if there is no memory. Unless it is done at once, it then adds to the eventfd
 * `wake`. */
SgLookup *sg_lookup_begin(const char *host, int wake);

/* Returns false if it is not done yet. */
bool sg_lookup_read(SgLookup *lookup, SgAddresses *addresses);

/* Does not wait. Accepts NULL, and clears the pointer. */
void sg_lookup_end(SgLookup **lookup);

bool sg_host_is_numeric(const char *host);

#endif
