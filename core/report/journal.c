#include "core/report/journal.h"

#include <stdarg.h>

#include "core/base/base.h"

void sg_journal_init(SgJournal *journal, const SgRunParams *params)
{
    *journal = (SgJournal){ .params = params };
    pthread_mutex_init(&journal->telling_lock, NULL);
    pthread_mutex_init(&journal->lock, NULL);
}

void sg_journal_release(SgJournal *journal)
{
    pthread_mutex_destroy(&journal->lock);
    pthread_mutex_destroy(&journal->telling_lock);
}

void sg_journal_add(SgJournal *journal, SgNotice notice, int64_t count, const char *message)
{
    pthread_mutex_lock(&journal->lock);
    journal->skipped += notice == SG_NOTICE_SKIPPED ? count : 0;
    journal->passed_over += notice == SG_NOTICE_PASSED_OVER ? count : 0;
    journal->left_unread += notice == SG_NOTICE_LEFT_UNREAD ? count : 0;
    journal->undelivered += notice == SG_NOTICE_UNDELIVERED ? count : 0;
    journal->losses += notice == SG_NOTICE_LOST ? count : 0;
    pthread_mutex_unlock(&journal->lock);

    const SgRunParams *params = journal->params;
    pthread_mutex_lock(&journal->telling_lock);
    if (notice == SG_NOTICE_SKIPPED && params->on_skip)
        params->on_skip(params->opaque, message);
    else if (notice != SG_NOTICE_SKIPPED && params->on_notice)
        params->on_notice(params->opaque, notice, message);
    pthread_mutex_unlock(&journal->telling_lock);
}

void sg_journal_warn(SgJournal *journal, const char *format, ...)
{
    SgError text;
    va_list args;
    va_start(args, format);
    vsnprintf(text.message, sizeof(text.message), format, args);
    va_end(args);
    sg_hide_passwords(text.message);
    sg_journal_add(journal, SG_NOTICE_WARNING, 1, text.message);
}

static void count_lost_time(SgJournal *journal)
{
    const int64_t now = sg_now_ns();
    journal->lost_ns += journal->lost_now * (now - journal->lost_counted_at_ns);
    journal->lost_counted_at_ns = now;
}

void sg_journal_begin_outage(SgJournal *journal, int64_t last_frame_ns)
{
    pthread_mutex_lock(&journal->lock);
    count_lost_time(journal);
    journal->lost_ns += journal->lost_counted_at_ns - last_frame_ns;
    journal->lost_now++;
    pthread_mutex_unlock(&journal->lock);
}

void sg_journal_end_outage(SgJournal *journal)
{
    pthread_mutex_lock(&journal->lock);
    count_lost_time(journal);
    journal->lost_now--;
    pthread_mutex_unlock(&journal->lock);
}

bool sg_journal_may_wait(SgJournal *journal)
{
    const SgRunParams *params = journal->params;
    const bool is_asked = params->is_interrupted && params->is_interrupted(params->opaque);
    pthread_mutex_lock(&journal->lock);
    journal->has_cut_a_wait |= is_asked || journal->is_interrupted;
    const bool may_wait = !journal->has_cut_a_wait;
    pthread_mutex_unlock(&journal->lock);
    return may_wait;
}

void sg_journal_interrupt(SgJournal *journal)
{
    pthread_mutex_lock(&journal->lock);
    journal->is_interrupted = true;
    pthread_mutex_unlock(&journal->lock);
}

bool sg_journal_has_cut_a_wait(SgJournal *journal)
{
    pthread_mutex_lock(&journal->lock);
    const bool has_cut = journal->has_cut_a_wait;
    pthread_mutex_unlock(&journal->lock);
    return has_cut;
}

void sg_journal_read(SgJournal *journal, SgStats *stats)
{
    pthread_mutex_lock(&journal->lock);
    count_lost_time(journal);
    stats->skipped = journal->skipped;
    stats->passed_over = journal->passed_over;
    stats->left_unread = journal->left_unread;
    stats->undelivered = journal->undelivered;
    stats->losses = journal->losses;
    stats->seconds_lost = (double)journal->lost_ns * 1e-9;
    pthread_mutex_unlock(&journal->lock);
}
