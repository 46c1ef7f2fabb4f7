/* A part from its start to its end. Its reader starts the frames, and closes the part as soon as it
 * has ended if others may go on. A part that runs itself is opened again after a failure. */
#ifndef SG_CORE_LIFE_H
#define SG_CORE_LIFE_H

#include "core/run/part.h"

/* Needs the executor's lock. */
SgStatus sg_part_start(SgPart *part, SgError *error);

/* Without the lock, once the part is idle or if it never started: ends its reader, and closes its
 * nodes unless that has. */
void sg_part_end(SgPart *part, bool run_broke);

#endif
