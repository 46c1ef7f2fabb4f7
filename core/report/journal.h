/* What nodes report while a run goes on. The journal counts it and passes it to the program. Any
 * thread may call these, but not with the executor's lock. */
#ifndef SG_CORE_JOURNAL_H
#define SG_CORE_JOURNAL_H

#include <pthread.h>

#include <streamgraph/run.h>

typedef struct SgJournal {
    const SgRunParams *params;    /* for the program's callbacks */
    pthread_mutex_t telling_lock; /* so that those are called one at a time */

    pthread_mutex_t lock; /* for the figures, which a slow callback must not hold up */
    int64_t skipped, passed_over, left_unread, losses, undelivered;
    bool is_interrupted, has_cut_a_wait;
    int lost_now;
    int64_t lost_ns, lost_counted_at_ns;
} SgJournal;

void sg_journal_init(SgJournal *journal, const SgRunParams *params);
void sg_journal_release(SgJournal *journal);

void sg_journal_add(SgJournal *journal, SgNotice notice, int64_t count, const char *message);

/* An SG_NOTICE_WARNING from the run itself. */
void sg_journal_warn(SgJournal *journal, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* One more source is without frames, or one fewer. The silence before a loss is noticed counts. */
void sg_journal_begin_outage(SgJournal *journal, int64_t last_frame_ns);
void sg_journal_end_outage(SgJournal *journal);

/* For sg_node_may_wait(), which gives false from an interruption on. */
bool sg_journal_may_wait(SgJournal *journal);
void sg_journal_interrupt(SgJournal *journal);
bool sg_journal_has_cut_a_wait(SgJournal *journal);

/* Fills in its own figures, and leaves the others. */
void sg_journal_read(SgJournal *journal, SgStats *stats);

#endif
