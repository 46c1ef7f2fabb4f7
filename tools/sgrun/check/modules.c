/* Whether the other modules are installed, with the libraries that they need. */
#include "check.h"
#include "tools/sgrun/sgrun.h"

/* A sink with a URL connects only at its first frame. */
static Verdict try_messages(const Probe *probe, const char *gpu, SgError *note)
{
    (void)probe, (void)gpu;
    SgRun *run;
    const SgStatus status = start_yaml(
        &run, "cpu", (const char *[]){ "in", NULL }, note,
        "nodes: {in: {type: source}, out: {type: sink, in: in, path: 'mqtt://localhost/x'}}");
    sg_run_destroy(&run);
    if (!status)
        sg_error_set(note, SG_OK, "the module for MQTT and HTTP loads; nothing was sent");
    return status ? VERDICT_MISSING : VERDICT_OK;
}

static Verdict try_barcodes(const Probe *probe, const char *gpu, SgError *note)
{
    (void)probe, (void)gpu;
    SgRun *run;
    SgBuffer *codes = NULL;
    SgView table;
    Verdict verdict = VERDICT_FAILED;
    if (start_yaml(&run, "cpu", (const char *[]){ "out", NULL }, note,
                   "nodes: {in: {type: source, pattern: label, width: 320, height: 180}, "
                   "codes: {type: barcode, in: in}, out: {type: sink, in: codes}}")) {
        verdict = VERDICT_MISSING;
    } else if (!sg_run_pull(run, "out", &codes, NULL, SG_FOREVER, note) &&
               !sg_buffer_view_host(codes, &table, note)) {
        verdict = sg_view_rows(&table).count == 1 ? VERDICT_OK : VERDICT_FAILED;
        sg_error_set(note, SG_OK, "zxing-cpp %s a drawn label",
                     verdict == VERDICT_OK ? "reads" : "does not read");
    }
    sg_buffer_unref(&codes);
    sg_run_destroy(&run);
    return verdict;
}

static Verdict try_server(const Probe *probe, const char *gpu, SgError *note)
{
    (void)probe, (void)gpu;
    if (load_server_module(&(const ServerModule *){ NULL }, note))
        return VERDICT_MISSING;
    sg_error_set(note, SG_OK, "the module for --serve loads");
    return VERDICT_OK;
}

const Probe module_probes[] = {
    { "messages", .run = try_messages },
    { "barcodes", .run = try_barcodes },
    { "live page", .run = try_server },
    { .title = NULL },
};
