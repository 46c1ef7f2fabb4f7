#include "nodes/sink/retention.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "nodes/support/now.h"

enum {
    /* A listing is used for this many times as long as it took, which bounds its cost. */
    LISTING_LIFE = 100,
    /* An endless run has room for this many of its largest writes, while files are deleted. */
    SPARE_STEPS = 2,
};

static const double SHORTEST_WAIT = 0.25, LONGEST_WAIT = 60;
static const double MOST_SPARE = 0.25; /* of max-size */

/* Gives 0 for "", and NaN unless the text is a number above 0 with one of the units. strtod() would
 * go by the locale. */
static double parse_amount(const char *text, const char *units, const double *worths)
{
    const char *end = text;
    double value = 0, place = 1;
    for (; *end >= '0' && *end <= '9'; end++)
        value = 10 * value + (*end - '0');
    for (end += *end == '.'; *end >= '0' && *end <= '9'; end++)
        value += (*end - '0') * (place /= 10);
    const char *unit = *end && !end[1] ? strchr(units, *end) : NULL;
    return !*text                             ? 0
           : unit && value > 0 && value < 1e9 ? value * worths[unit - units]
                                              : (double)NAN;
}

SgStatus sg_limits_parse(SgLimits *limits, const char *keep, const char *max_size, SgError *error)
{
    limits->seconds = parse_amount(keep, "smhd", (const double[]){ 1, 60, 3600, 86400 });
    limits->bytes = round(parse_amount(max_size, "MGT", (const double[]){ 1e6, 1e9, 1e12 }));
    if (isnan(limits->seconds))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "keep is \"%s\"; give a time in s, m, h or d, such as 12h or 7d", keep);
    if (isnan(limits->bytes))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "max-size is \"%s\"; give a size in M, G or T, such as 800M or 1.5T",
                            max_size);
    return SG_OK;
}

void sg_retention_init(SgRetention *retention, SgNode *node, const char *path, SgLimits limits)
{
    *retention = (SgRetention){ node, path, limits, .lock = PTHREAD_MUTEX_INITIALIZER,
                                .wake = PTHREAD_COND_INITIALIZER };
}

static void say_stuck(SgRetention *retention, const char *path)
{
    if (!retention->is_said_stuck)
        sg_node_report(retention->node, SG_NOTICE_WARNING, 1, "%s: cannot delete old files: %s",
                       path, strerror(errno));
    retention->is_said_stuck = true;
}

/* What is written during the listing may go uncounted until the next. Counting it twice would
 * delete too much. */
static void list_files(SgRetention *retention)
{
    const double began = sg_seconds_now();
    if (!sg_old_files_list(&retention->files))
        say_stuck(retention, retention->path);
    const double now = sg_seconds_now();
    retention->listing_seconds = now - began;
    retention->fresh_until = now + fmax(SHORTEST_WAIT, LISTING_LIFE * retention->listing_seconds);
    retention->has_deleted = false;
    pthread_mutex_lock(&retention->lock);
    retention->written = 0;
    pthread_mutex_unlock(&retention->lock);
}

/* Under the lock. */
static bool lacks_room(const SgRetention *retention)
{
    const double most = retention->limits.bytes;
    const double spare = fmin(SPARE_STEPS * retention->largest_step, MOST_SPARE * most);
    return most > 0 && retention->listed + retention->written + spare > most;
}

static bool is_full(SgRetention *retention)
{
    pthread_mutex_lock(&retention->lock);
    retention->listed = retention->files.bytes;
    const bool full = lacks_room(retention);
    pthread_mutex_unlock(&retention->lock);
    return full;
}

static double seconds_left(const SgRetention *retention, const SgOldFile *file)
{
    const double keep = retention->limits.seconds;
    return keep <= 0 ? HUGE_VAL : file ? file->changed + keep - sg_utc_now() : keep;
}

/* Returns whether it has come to the end of the list by deleting, so that there may be more. */
static bool delete_listed(SgRetention *retention)
{
    SgOldFiles *files = &retention->files;
    for (const SgOldFile *file; (file = sg_old_files_oldest(files));) {
        if (seconds_left(retention, file) > 0 && !is_full(retention))
            return false;
        /* The newest may be all that there is to show. */
        if (seconds_left(retention, file) > 0 && file->is_newest)
            break;
        const SgDeletion deletion = sg_old_files_delete_oldest(files);
        if (deletion == SG_DELETION_FAILED)
            say_stuck(retention, file->path);
        retention->has_deleted |= deletion == SG_DELETION_DONE;
    }
    return retention->has_deleted;
}

static void tidy(SgRetention *retention)
{
    /* Someone may have made room since. */
    if (sg_seconds_now() >= retention->fresh_until)
        list_files(retention);
    while (delete_listed(retention))
        list_files(retention);
    const double most = retention->limits.bytes;
    if (most > 0 && retention->files.bytes > most && !retention->is_said_over) {
        retention->is_said_over = true;
        sg_node_report(retention->node, SG_NOTICE_WARNING, 1,
                       "%s: max-size is exceeded by what cannot be deleted, such as the newest "
                       "file; raise it, or shorten the segments",
                       retention->path);
    }
}

static void *keep_tidy(void *opaque)
{
    SgRetention *retention = opaque;
    for (bool stops = false; !stops;) {
        tidy(retention);
        const double left = seconds_left(retention, sg_old_files_oldest(&retention->files));
        pthread_mutex_lock(&retention->lock);
        retention->listed = retention->files.bytes;
        /* If it is full now, only a new listing can help. */
        const bool is_stuck = lacks_room(retention);
        const double wait = is_stuck ? retention->fresh_until - sg_seconds_now() : left;
        const struct timespec until = sg_moment_in(fmin(fmax(wait, SHORTEST_WAIT), LONGEST_WAIT));
        while (!retention->is_stopping && (is_stuck || !lacks_room(retention)) &&
               !pthread_cond_clockwait(&retention->wake, &retention->lock, CLOCK_MONOTONIC, &until))
            continue;
        stops = retention->is_stopping;
        pthread_mutex_unlock(&retention->lock);
    }
    return NULL;
}

SgStatus sg_retention_start(SgRetention *retention, const SgRowType *row_type, SgError *error)
{
    if (!sg_limits_are_set(retention->limits))
        return SG_OK;
    pthread_mutex_lock(&retention->lock);
    if (!retention->is_running) {
        retention->files =
            (SgOldFiles){ retention->node, retention->path, row_type, .run_began = sg_utc_now() };
        retention->fresh_until = 0;
        retention->is_stopping = false;
        retention->is_running = !pthread_create(&retention->thread, NULL, keep_tidy, retention);
    }
    const bool is_running = retention->is_running;
    pthread_mutex_unlock(&retention->lock);
    return is_running ? SG_OK : sg_error_set(error, SG_ERROR_MEMORY, "cannot start a thread");
}

void sg_retention_note_growth(void *opaque, int64_t bytes)
{
    SgRetention *retention = opaque;
    pthread_mutex_lock(&retention->lock);
    retention->written += (double)bytes;
    if (sg_node_is_endless(retention->node))
        retention->largest_step = fmax(retention->largest_step, (double)bytes);
    if (lacks_room(retention))
        pthread_cond_signal(&retention->wake);
    pthread_mutex_unlock(&retention->lock);
}

void sg_retention_stop(SgRetention *retention)
{
    if (!retention->is_running)
        return;
    pthread_mutex_lock(&retention->lock);
    retention->is_stopping = true;
    pthread_cond_signal(&retention->wake);
    pthread_mutex_unlock(&retention->lock);
    pthread_join(retention->thread, NULL);
    retention->is_running = false;
    retention->largest_step = 0;
    /* An endless run has seconds to stop, and may have a million files. */
    if (!sg_node_is_endless(retention->node) || retention->listing_seconds < SHORTEST_WAIT) {
        list_files(retention);
        tidy(retention);
    }
    sg_old_files_release(&retention->files);
}
