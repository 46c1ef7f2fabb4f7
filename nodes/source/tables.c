/* The tables of a .jsonl file, one for each line. */
#include "nodes/source/feed.h"
#include "nodes/source/table_file.h"

static bool takes(const SgFed *source)
{
    return !*source->params->gst && sg_table_file_takes(source->params->path);
}

static SgStatus open_tables(SgFed *source, SgError *error)
{
    const SgSourceParams *params = source->params;
    SG_TRY(sg_table_file_open(source->state, params->path, params->on_error == SG_ON_ERROR_SKIP,
                              error));
    return sg_node_claim_file(source->node, params->path, SG_FILE_READ, error);
}

static SgStatus next_frame(SgFed *source, SgArrival *arrival, SgError *error)
{
    SgTableFile *file = source->state;
    const SgStatus status = sg_table_file_lend(file, source->node, arrival, error);
    if (status != SG_ERROR_FILE)
        return status;
    /* A damaged line takes no number where the others say their own. */
    if (!file->is_numbered || source->params->on_error != SG_ON_ERROR_SKIP)
        return SG_SKIP;
    sg_node_report(source->node, SG_NOTICE_SKIPPED, 1, "%s", error->message);
    return SG_AGAIN;
}

static SgStatus rewind_tables(SgFed *source, SgError *error)
{
    (void)error;
    sg_table_file_rewind(source->state);
    return SG_OK;
}

static void close_tables(SgFed *source)
{
    sg_table_file_close(source->state);
}

const SgFeed sg_feed_tables = {
    .takes = takes,
    .state_size = sizeof(SgTableFile),
    .open = open_tables,
    .next = next_frame,
    .rewind = rewind_tables,
    .close = close_tables,
    .count_left = sg_feed_count_by_reading,
};
