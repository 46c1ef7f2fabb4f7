#include "nodes/messages/outbox.h"

static const SgMessagesModule table = {
    .open = sg_outbox_open,
    .add = sg_outbox_add,
    .flush = sg_outbox_flush,
    .close = sg_outbox_close,
};

SG_MODULE(table);
