/* A message to a server for each record, row or picture. The module sends what is written here. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/random.h>

#include "nodes/codecs/records.h"
#include "nodes/messages/module.h"
#include "nodes/sink/writer.h"
#include "nodes/support/template.h"

typedef struct Draft {
    FILE *file;
    SgMessage message;
} Draft;

typedef struct State {
    const SgMessagesModule *module;
    SgOutbox *outbox;
    Draft json, jpeg;
    /* Ids need no file to be unique: each opening draws their first part anew. */
    uint32_t series[3];
    uint64_t count;
} State;

static SgModule module = { "messages", "MQTT and HTTP", "streamgraph-messages", .loaded_by = 0 };

static size_t scheme_length(const char *path)
{
    size_t length = 0;
    while (isalnum((unsigned char)path[length]) || path[length] == '+' || path[length] == '-')
        length++;
    return strncmp(path + length, "://", 3) ? 0 : length;
}

static bool takes(const SgSinkParams *params)
{
    return scheme_length(params->path);
}

/* %d0 is an escaped byte, and %04d a number. */
static bool has_field(const char *url)
{
    for (const char *c = url; (c = strchr(c, '%')); c++)
        if (sg_template_number_field(c) && (c[1] == '0' || !isxdigit((unsigned char)c[2])))
            return true;
    return strpbrk(url, "{}");
}

/* No error shows the URL, since any part of it may be a secret. */
static SgStatus check_url(const char *url, SgError *error)
{
    static const char *const schemes[] = { "mqtt:", "mqtts:", "http:", "https:" };
    bool is_known = false;
    for (int i = 0; i < SG_COUNT(schemes); i++)
        is_known |= !strncasecmp(url, schemes[i], strlen(schemes[i]));
    if (!is_known)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "cannot send to a URL of the kind \"%.*s\"; use mqtt://, mqtts://, "
                            "http:// or https://, or a file's path",
                            (int)scheme_length(url), url);
    if (has_field(url))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "a URL takes no fields such as {id}, {time} or %%04d; each message "
                            "holds those values. Write a brace as %%7B or %%7D");
    return SG_OK;
}

static SgStatus open_messages(SgSink *sink, SgError *error)
{
    State *state = sink->state;
    const SgSinkParams *params = sink->params;
    SG_TRY(check_url(params->path, error));
    if (getrandom(state->series, sizeof(state->series), 0) != sizeof(state->series))
        return sg_error_set(error, SG_ERROR_FILE, "cannot draw ids: %s", strerror(errno));
    state->json.message.kind = SG_MESSAGE_JSON;
    state->jpeg.message.kind = SG_MESSAGE_JPEG;
    const SgOutboxParams outbox = { .url = params->path,
                                    .spool = params->spool,
                                    .certificate = params->certificate,
                                    .header = params->header,
                                    .max_bytes = sink->limits.bytes,
                                    .retain = params->retain,
                                    .sync = params->sync };
    state->module = sg_module_load(&module, error);
    return state->module ? state->module->open(&state->outbox, sink->node, &outbox, error)
                         : error->status;
}

static SgStatus configure(const SgSink *sink, SgSetup *setup)
{
    (void)sink;
    const SgFormat format = setup->in[0]->format;
    const SgCodec *jpeg = sg_codec_named(".jpg");
    if (format == SG_FORMAT_TENSOR)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "a message cannot hold a tensor; send a record, a table or an image");
    if (SG_FORMAT_BIT(format) & SG_ANY_IMAGE && !jpeg->write)
        return sg_codec_left_out(jpeg, setup->error);
    for (int port = 0; port < sink->node->n_inputs; port++) {
        const bool is_sent =
            setup->in[port] && !(sink->node->inputs[port].flags & SG_PORT_CONDITION);
        const SgRowType *row = is_sent ? setup->in[port]->row : NULL;
        for (uint32_t i = 0; row && i < row->n_columns; i++)
            if (sg_is_record_field(row->columns[i].name) ||
                !strcmp(row->columns[i].name, "message"))
                return sg_error_set(setup->error, SG_ERROR_GRAPH,
                                    "the column \"%s\" would hide a message's own field; give it "
                                    "another name",
                                    row->columns[i].name);
    }
    return SG_OK;
}

static SgStatus begin_draft(Draft *draft, SgError *error)
{
    if (!draft->file &&
        !(draft->file = open_memstream(&draft->message.bytes, &draft->message.size)))
        return sg_no_memory(error);
    rewind(draft->file);
    errno = 0;
    return SG_OK;
}

/* A stream in memory says only through errno that it could not grow. */
static SgStatus end_draft(const Draft *draft, SgError *error)
{
    return fflush(draft->file) || errno == ENOMEM ? sg_no_memory(error) : SG_OK;
}

static SgStatus draft_json(State *state, const SgSinkFrame *frame, const SgRowType *type,
                           const uint8_t *row, SgError *error)
{
    char id[48];
    snprintf(id, sizeof(id), "%08" PRIx32 "%08" PRIx32 "%08" PRIx32 "-%" PRIu64, state->series[0],
             state->series[1], state->series[2], state->count++);
    SG_TRY(begin_draft(&state->json, error));
    sg_json_write_message(state->json.file, id, frame, type, row);
    return end_draft(&state->json, error);
}

static SgStatus send_picture(State *state, const SgSinkFrame *frame, SgError *error)
{
    SG_TRY(draft_json(state, frame, frame->row_type, frame->row, error));
    SG_TRY(begin_draft(&state->jpeg, error));
#if SG_HAVE_JPEG
    SG_TRY(sg_jpeg_write_with_comment(state->jpeg.file, frame->value, state->json.message.bytes,
                                      state->json.message.size, error));
#endif
    SG_TRY(end_draft(&state->jpeg, error));
    return state->module->add(state->outbox, &state->jpeg.message, error);
}

static SgStatus send_rows(State *state, const SgSinkFrame *frame, SgError *error)
{
    const SgRows rows = sg_view_rows(frame->value);
    const bool is_table = frame->value->shape.format == SG_FORMAT_TABLE;
    for (size_t i = 0; i < (is_table ? rows.count : 1); i++) {
        SG_TRY(draft_json(state, frame, rows.type, rows.data + i * rows.type->bytes, error));
        SG_TRY(state->module->add(state->outbox, &state->json.message, error));
    }
    return SG_OK;
}

static SgStatus write_frame(SgSink *sink, const SgSinkFrame *frame, SgError *error)
{
    State *state = sink->state;
    const bool is_picture = SG_FORMAT_BIT(frame->value->shape.format) & SG_ANY_IMAGE;
    if (!frame->held_back)
        SG_TRY(is_picture ? send_picture(state, frame, error) : send_rows(state, frame, error));
    return state->module->flush(state->outbox, error);
}

static void release_draft(const Draft *draft)
{
    if (draft->file)
        fclose(draft->file);
    free(draft->message.bytes);
}

static SgStatus close_messages(SgSink *sink, bool keep, SgError *error)
{
    State *state = sink->state;
    release_draft(&state->json);
    release_draft(&state->jpeg);
    return state->module ? state->module->close(&state->outbox, keep, error) : SG_OK;
}

const SgWriter sg_writer_messages = {
    .takes = takes,
    .formats = SG_ANY_FORMAT,
    .sends = true,
    .state_size = sizeof(State),
    .open = open_messages,
    .configure = configure,
    .write = write_frame,
    .close = close_messages,
};
