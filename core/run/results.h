/* The files that a run's nodes write, and what becomes of earlier ones at the same paths. A run
 * that is endless replaces none. Any other is a batch, and replaces them once it is whole. */
#ifndef SG_CORE_RESULTS_H
#define SG_CORE_RESULTS_H

#include <stdatomic.h>

#include "core/report/journal.h"

typedef struct SgResults {
    SgJournal *journal;
    atomic_bool endless;
    _Atomic int64_t renamed; /* files whose name was taken */

    pthread_mutex_t lock;
    struct SgUnsettled *unsettled, **end; /* in the order of their closing */
} SgResults;

typedef enum SgEnding {
    SG_ENDING_WHOLE,
    SG_ENDING_FAILED,
    SG_ENDING_STOPPED,
} SgEnding;

void sg_results_init(SgResults *results, SgJournal *journal);
void sg_results_release(SgResults *results);

/* As sg_node_open_output(). */
SgStatus sg_results_open(SgResults *results, const char *path, SgOutputParams params,
                         SgOutput **output, SgError *error);

/* For the files that have been closed. Says which files are left as .partial. */
SgStatus sg_results_settle(SgResults *results, SgEnding ending, SgError *error);

#endif
