/* What a run provides for all its nodes and parts. */
#ifndef SG_CORE_SERVICES_H
#define SG_CORE_SERVICES_H

#include "core/frame/state.h"
#include "core/report/journal.h"
#include "core/report/timeline.h"
#include "core/run/files.h"
#include "core/run/results.h"

typedef struct SgServices {
    SgExecutor *executor;
    SgDevices devices;
    SgFiles files;
    SgResults results;
    SgJournal journal;
    SgTimeline timeline;
    SgBatches batches; /* under the executor's lock */

    /* Whatever a caller waits for may have come about. It goes with the executor's lock. */
    pthread_cond_t changed;
    int parts_at_work; /* under that lock: all but those that have ended, or have only ever failed
                        */
} SgServices;

#endif
