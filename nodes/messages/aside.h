/* Messages that the server will never take are kept as plain files, for a person to look at. */
#ifndef SG_MESSAGES_ASIDE_H
#define SG_MESSAGES_ASIDE_H

#include "nodes/messages/folder.h"

/* The oldest there make way for it. Returns whether it was kept. */
bool sg_set_aside(const SgFolder *folder, const SgMessage *message, uint64_t most_bytes);

#endif
