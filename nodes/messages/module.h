/* All that the library knows of the module that sends messages. */
#ifndef SG_MESSAGES_MODULE_H
#define SG_MESSAGES_MODULE_H

#include "nodes/support/module.h"

/* Spools hold these values. */
typedef enum SgMessageKind {
    SG_MESSAGE_JSON = 1,
    SG_MESSAGE_JPEG = 2,
} SgMessageKind;

typedef struct SgMessage {
    SgMessageKind kind;
    char *bytes;
    size_t size;
} SgMessage;

/* The sink's params, which have to last until the outbox is closed. */
typedef struct SgOutboxParams {
    const char *url, *spool, *certificate;
    SgStrings header;
    double max_bytes; /* or 0 */
    bool retain, sync;
} SgOutboxParams;

/* One sink's spool, and the thread that empties it. One thread at a time may call these. */
typedef struct SgOutbox SgOutbox;

typedef struct SgMessagesModule {
    /* Checks the params, and touches neither the spool nor the network. close() has to follow. */
    SgStatus (*open)(SgOutbox **outbox, SgNode *node, const SgOutboxParams *params, SgError *error);
    /* The message is in the spool on return. Only a batch waits, for room there. */
    SgStatus (*add)(SgOutbox *outbox, const SgMessage *message, SgError *error);
    /* Ends each frame, even one with no message. The first sends what earlier runs have left. */
    SgStatus (*flush)(SgOutbox *outbox, SgError *error);
    /* With `is_whole`, a batch waits until all is delivered. Accepts NULL, and clears the pointer.
     */
    SgStatus (*close)(SgOutbox **outbox, bool is_whole, SgError *error);
} SgMessagesModule;

#endif
