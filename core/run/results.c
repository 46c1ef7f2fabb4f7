#include "core/run/results.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/base/base.h"
#include "core/base/output.h"
#include "core/base/placing.h"

enum {
    MOST_NAMED = 8 /* in notices, of files that there may be one of for each frame */
};

typedef struct SgUnsettled {
    struct SgUnsettled *next;
    bool complete;
    const char *earlier; /* the file that it is to replace, or "" */
    char name[];         /* and then `earlier` */
} SgUnsettled;

void sg_results_init(SgResults *results, SgJournal *journal)
{
    *results = (SgResults){ .journal = journal, .end = &results->unsettled };
    pthread_mutex_init(&results->lock, NULL);
}

static void free_list(SgUnsettled *file)
{
    for (SgUnsettled *next; file; file = next) {
        next = file->next;
        free(file);
    }
}

void sg_results_release(SgResults *results)
{
    free_list(results->unsettled);
    pthread_mutex_destroy(&results->lock);
}

static void note_name(void *opaque, const char *path, const char *name)
{
    SgResults *results = opaque;
    const int64_t count = ++results->renamed;
    if (count <= MOST_NAMED)
        sg_journal_warn(results->journal, "%s exists and is kept; writing to %s%s", path,
                        strrchr(name, '/') + 1,
                        count < MOST_NAMED ? "" : ", and likewise for other names that are taken");
}

static bool take_over(void *opaque, const char *name, const char *earlier, bool complete)
{
    SgResults *results = opaque;
    SgUnsettled *file = malloc(sizeof(*file) + strlen(name) + strlen(earlier) + 2);
    if (!file)
        return false;
    file->next = NULL;
    file->complete = complete;
    file->earlier = memcpy(stpcpy(file->name, name) + 1, earlier, strlen(earlier) + 1);
    pthread_mutex_lock(&results->lock);
    *results->end = file;
    results->end = &file->next;
    pthread_mutex_unlock(&results->lock);
    return true;
}

SgStatus sg_results_open(SgResults *results, const char *path, SgOutputParams params,
                         SgOutput **output, SgError *error)
{
    const bool endless = results->endless;
    params.flags |= endless ? SG_OUTPUT_NEVER_REPLACES : 0;
    const SgOutputOwner owner = { note_name, endless ? NULL : take_over, results };
    return sg_output_create(output, path, params, &owner, error);
}

/* Returns the file's name if that now says that it is partial, and otherwise NULL. */
static const char *leave_partial(const SgUnsettled *file, SgEnding ending, char moved[PATH_MAX])
{
    if (*file->earlier)
        return file->name;
    return ending == SG_ENDING_STOPPED &&
                   sg_file_take_free_name(file->name, file->name, SG_SUFFIX_PARTIAL, moved)
               ? moved
               : NULL;
}

SgStatus sg_results_settle(SgResults *results, SgEnding ending, SgError *error)
{
    SgStatus status = SG_OK;
    int64_t partial = 0;
    pthread_mutex_lock(&results->lock);
    SgUnsettled *files = results->unsettled;
    *(results->end = &results->unsettled) = NULL;
    pthread_mutex_unlock(&results->lock);
    for (const SgUnsettled *file = files; file; file = file->next) {
        if (ending == SG_ENDING_WHOLE && file->complete && !status) {
            if (sg_file_replace(file->name, file->earlier))
                continue;
            status = sg_error_set(error, SG_ERROR_FILE, "%s: cannot replace: %s", file->earlier,
                                  sg_file_failure());
        }
        char moved[PATH_MAX];
        const char *name = leave_partial(file, ending, moved);
        if (name && (++partial <= MOST_NAMED || !file->complete))
            sg_journal_warn(results->journal, "the run did not finish, so its work is left in %s",
                            name);
    }
    free_list(files);
    if (partial > MOST_NAMED)
        sg_journal_warn(results->journal, "%" PRId64 " files in all are left as .partial", partial);
    return status;
}
