/* A run's figures. */
#include "core/run/run.h"

static void add_figures(SgFigures *sum, const SgPart *part)
{
    sg_executor_lock(part->services->executor);
    sg_figures_add(sum, &part->flight.figures);
    sg_executor_unlock(part->services->executor);
}

void sg_run_read_stats(SgRun *run, SgStats *out)
{
    SgFigures sum = { 0 };
    for (int i = 0; sg_run_has_started(run) && i < run->n_parts; i++)
        add_figures(&sum, &run->parts[i]);
    SgStats stats = { .frames = sum.frames,
                      .dropped = sum.dropped + sum.dropped_by_sinks,
                      .dropped_by_sinks = sum.dropped_by_sinks,
                      .overflowed = sum.overflowed,
                      .cut_short = run->cut_short,
                      .endless = sg_run_has_started(run) && run->services.results.endless,
                      .copies = sum.copies,
                      .copied_bytes = sum.copied_bytes,
                      .seconds = sg_figures_seconds(&sum),
                      .mean_latency = sg_figures_mean_latency(&sum),
                      .p99_latency = sg_figures_p99_latency(&sum),
                      .max_latency = (double)sum.max_latency_ns * 1e-9 };
    sg_journal_read(&run->services.journal, &stats);
    *out = stats;
}

bool sg_run_read_part_stats(SgRun *run, int index, SgPartStats *out)
{
    if (!sg_run_has_started(run) || index < 0 || index >= run->n_parts)
        return false;
    const SgPart *part = &run->parts[index];
    SgFigures figures = { 0 };
    add_figures(&figures, part);
    const double seconds = sg_figures_seconds(&figures);
    SgPartStats stats = { .source = part->nodes[part->flight.context.inlet_ids[0]]->spec.name,
                          .frames = figures.frames,
                          .dropped = figures.dropped + figures.dropped_by_sinks,
                          .dropped_by_sinks = figures.dropped_by_sinks,
                          .seconds = seconds,
                          .rate = seconds > 0 ? (double)figures.frames / seconds : 0,
                          .mean_latency = sg_figures_mean_latency(&figures),
                          .p99_latency = sg_figures_p99_latency(&figures),
                          .max_latency = (double)figures.max_latency_ns * 1e-9 };
    for (int id = 0; id < part->n_nodes; id++)
        stats.losses += atomic_load(&part->nodes[id]->losses);
    *out = stats;
    return true;
}

static void add_latency(SgJson *json, json_object *parent, double mean, double p99, double max)
{
    json_object *latency = sg_json_add(json, parent, "latency", json_object_new_object());
    sg_json_add_real(json, latency, "mean", mean);
    sg_json_add_real(json, latency, "p99", p99);
    sg_json_add_real(json, latency, "max", max);
}

static void list_parts(SgRun *run, SgJson *json, json_object *list)
{
    SgPartStats stats = { 0 };
    for (int i = 0; sg_run_read_part_stats(run, i, &stats); i++) {
        json_object *part = sg_json_add(json, list, NULL, json_object_new_object());
        sg_json_add_text(json, part, "source", stats.source);
        sg_json_add_int(json, part, "frames", stats.frames);
        sg_json_add_int(json, part, "dropped", stats.dropped);
        sg_json_add_int(json, part, "dropped_by_sinks", stats.dropped_by_sinks);
        sg_json_add_int(json, part, "losses", stats.losses);
        sg_json_add_real(json, part, "seconds", stats.seconds);
        sg_json_add_real(json, part, "rate", stats.rate);
        add_latency(json, part, stats.mean_latency, stats.p99_latency, stats.max_latency);
    }
}

static void list_batches(SgRun *run, SgJson *json, json_object *list)
{
    sg_executor_lock(run->services.executor);
    const SgBatches batches = run->services.batches;
    sg_executor_unlock(run->services.executor);
    for (int size = 1; size <= SG_MAX_BATCH; size++) {
        if (!batches.by_size[size])
            continue;
        json_object *entry = sg_json_add(json, list, NULL, json_object_new_object());
        sg_json_add_int(json, entry, "size", size);
        sg_json_add_int(json, entry, "count", batches.by_size[size]);
    }
}

SgStatus sg_run_write_stats(SgRun *run, FILE *to, SgError *error)
{
    SgStats stats = { 0 };
    sg_run_read_stats(run, &stats);
    SgJson json = sg_json_begin();
    sg_json_add_text(&json, json.root, "device", sg_device_label(sg_run_device(run, NULL)).text);
    sg_json_add_int(&json, json.root, "frames", stats.frames);
    sg_json_add_int(&json, json.root, "dropped", stats.dropped);
    sg_json_add_int(&json, json.root, "dropped_by_sinks", stats.dropped_by_sinks);
    sg_json_add_int(&json, json.root, "skipped", stats.skipped);
    sg_json_add_int(&json, json.root, "passed_over", stats.passed_over);
    sg_json_add_int(&json, json.root, "left_unread", stats.left_unread);
    sg_json_add_int(&json, json.root, "undelivered", stats.undelivered);
    sg_json_add_int(&json, json.root, "overflowed", stats.overflowed);
    sg_json_add_int(&json, json.root, "losses", stats.losses);
    sg_json_add_real(&json, json.root, "seconds_lost", stats.seconds_lost);
    sg_json_add_real(&json, json.root, "seconds", stats.seconds);
    add_latency(&json, json.root, stats.mean_latency, stats.p99_latency, stats.max_latency);
    json_object *copies = sg_json_add(&json, json.root, "copies", json_object_new_object());
    sg_json_add_int(&json, copies, "count", stats.copies);
    sg_json_add_int(&json, copies, "bytes", stats.copied_bytes);
    list_parts(run, &json, sg_json_add(&json, json.root, "parts", json_object_new_array()));
    list_batches(run, &json, sg_json_add(&json, json.root, "batches", json_object_new_array()));
    sg_timeline_list_totals(&run->services.timeline, &json,
                            sg_json_add(&json, json.root, "steps", json_object_new_array()));
    SG_TRY(sg_json_finish(&json, to, true, error));
    return sg_stream_check(to, error);
}
