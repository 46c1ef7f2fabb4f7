/* The barcode node. The module that zxing/ builds finds the codes, and this makes rows of them. */
#include <ctype.h>
#include <stdatomic.h>
#include <stdio.h>

#include "nodes/measure/zxing/module.h"
#include "nodes/pixel/to_8bit.h"
#include "nodes/support/boxes.h"
#include "nodes/support/pixels.h"
#include "nodes/support/utf8.h"

enum {
    MOST_SIDE = 65535, /* the library counts a bar's pixels in 16 bits */
};

typedef struct Params {
    SgStrings formats;
    int max_codes;
    uint32_t chosen; /* a bit for each format */
} Params;

typedef struct State {
    const SgBarcodeModule *module;
    SgCodeReaders *readers;
    SgCodeFormats known;
    SgNode *node;
    atomic_bool has_said_cut, has_said_skipped;
} State;

typedef struct Row {
    int32_t x, y, width, height;
    SgCodeFormatName format;
    char text[SG_MAX_TEXT_BYTES];
} Row;

static const SgColumn columns[] = {
    { .name = "x", .type = SG_COLUMN_INT32, .offset = offsetof(Row, x) },
    { .name = "y", .type = SG_COLUMN_INT32, .offset = offsetof(Row, y) },
    { .name = "width", .type = SG_COLUMN_INT32, .offset = offsetof(Row, width) },
    { .name = "height", .type = SG_COLUMN_INT32, .offset = offsetof(Row, height) },
    { "format", SG_COLUMN_TEXT, offsetof(Row, format), sizeof(SgCodeFormatName) },
    { "text", SG_COLUMN_TEXT, offsetof(Row, text), SG_MAX_TEXT_BYTES },
};
static const SgRowType row_type = { columns, SG_COUNT(columns), .bytes = sizeof(Row) };

static SgStatus open_barcode(SgNode *node, SgError *error)
{
    static SgModule module = { "barcode", "zxing-cpp", "streamgraph-barcode",
                               .has_no_threads = true };
    State *state = node->state;
    state->node = node;
    state->module = sg_module_load(&module, error);
    return state->module ? state->module->open(&state->readers, &state->known, error)
                         : error->status;
}

static SgStatus close_barcode(SgNode *node, SgError *error)
{
    (void)error;
    State *state = node->state;
    if (state->module)
        state->module->close(&state->readers);
    return SG_OK;
}

static const char *next_letter(const char *text)
{
    return text + strspn(text, "-_ ");
}

/* What is left of `name` after `start`, or NULL. Case, spaces and dashes do not count. */
static const char *after_start(const char *name, const char *start)
{
    for (; *(start = next_letter(start)); start++, name = next_letter(name + 1))
        if (tolower((unsigned char)*start) != tolower((unsigned char)*name))
            return NULL;
    return name;
}

/* The format of that name, or else all whose names start so. */
static uint32_t formats_named(const SgCodeFormats *known, const char *given)
{
    uint32_t formats = 0;
    for (int bit = 0; bit < SG_CODE_FORMATS && *next_letter(given); bit++) {
        const char *name = known->names[bit].text;
        const char *rest = after_start(name, given);
        if (rest && !*rest)
            return 1U << bit;
        if (rest || (*name && !strcmp(given, "any")))
            formats |= 1U << bit;
    }
    return formats;
}

static SgStatus refuse_format(SgSetup *setup, const char *given)
{
    const State *state = setup->state;
    char names[SG_CODE_FORMATS * sizeof(SgCodeFormatName)] = "any";
    for (int bit = 0; bit < SG_CODE_FORMATS; bit++) {
        const char *name = state->known.names[bit].text;
        if (*name)
            snprintf(names + strlen(names), sizeof(names) - strlen(names), ", %s", name);
    }
    return sg_error_set(setup->error, SG_ERROR_GRAPH, "formats has no \"%s\"; list some of %s",
                        given, names);
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const State *state = setup->state;
    const SgShape *image = setup->in[0];
    if (!params->formats.count)
        return refuse_format(setup, "");
    for (int i = 0; i < params->formats.count; i++) {
        const uint32_t named = formats_named(&state->known, params->formats.items[i]);
        if (!named)
            return refuse_format(setup, params->formats.items[i]);
        params->chosen |= named;
    }
    if (sg_sample_of(image) != SG_SAMPLE_U8)
        return sg_error_set(setup->error, SG_ERROR_GRAPH, "normals are no picture of a code");
    if (sg_max(image->width, image->height) > MOST_SIDE)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "codes are read in images of up to %d pixels a side; crop this one",
                            MOST_SIDE);
    setup->out[0].row = &row_type;
    setup->out[0].height = params->max_codes;
    setup->scratch_bytes = (size_t)image->width * (size_t)image->height;
    return SG_OK;
}

/* A NUL would end the cell, so it becomes Unicode's picture of one. Returns false if the text does
 * not fit, and then ends it with an ellipsis. */
static bool write_text(char cell[static SG_MAX_TEXT_BYTES], const char *text, size_t count)
{
    static const char nul[] = u8"\u2400", ellipsis[] = u8"\u2026";
    char *to = cell, *const end = cell + SG_MAX_TEXT_BYTES, *last_room = cell;
    for (const char *at = text; at < text + count;) {
        const size_t length = sg_utf8_length((const uint8_t *)at);
        const char *character = !*at ? nul : length ? at : "?";
        const size_t bytes = character == at ? length : strlen(character);
        if (bytes > (size_t)(end - to)) {
            memset(last_room, 0, (size_t)(end - last_room));
            memcpy(last_room, ellipsis, sizeof(ellipsis) - 1);
            return false;
        }
        to = mempcpy(to, character, bytes);
        last_room = (size_t)(end - to) >= sizeof(ellipsis) - 1 ? to : last_room;
        at += length ? length : 1;
    }
    return true;
}

static int area_of(const Row *row)
{
    return row->width * row->height;
}

static void say_cut(const SgJob *job, const Row *row)
{
    State *state = job->state;
    if (!atomic_exchange(&state->has_said_cut, true))
        sg_node_report(state->node, SG_NOTICE_WARNING, 1,
                       "the text of the code at %d, %d in frame %lld is longer than %d bytes; each "
                       "such text is cut, and ends with an ellipsis",
                       row->x, row->y, (long long)job->frame, SG_MAX_TEXT_BYTES);
}

static SgTableHeader *header_of(const SgJob *job)
{
    return (SgTableHeader *)job->out[0]->data[0];
}

/* A full table keeps the largest, in their order. */
static void add_code(const SgJob *job, const SgCode *code, const char *text)
{
    SgTableHeader *table = header_of(job);
    Row *const rows = (Row *)sg_table_row(job->out[0], 0), *const end = rows + table->count;
    Row row = { code->x, code->y, code->width, code->height, code->format, "" };
    if (table->found++ >= (uint32_t)job->out[0]->shape.height) {
        Row *smallest = rows;
        for (Row *kept = rows; kept < end; kept++)
            smallest = area_of(kept) <= area_of(smallest) ? kept : smallest;
        if (area_of(&row) <= area_of(smallest))
            return;
        memmove(smallest, smallest + 1, (size_t)(end - smallest - 1) * sizeof(Row));
        table->count--;
    }
    if (!write_text(row.text, text, code->length))
        say_cut(job, &row);
    rows[table->count++] = row;
}

/* Colour gets zxing-cpp's weights, so that the same codes are found as by its own tool. */
static void make_gray(const SgJob *job)
{
    const SgPlane image = sg_plane_of(job->in[0]);
    const SgGrayLayout layout = sg_gray_layout_of(&job->in[0]->shape);
    const int first = layout.bgr ? 117 : 306, third = layout.bgr ? 306 : 117;
    uint8_t *gray = job->scratch;
    for (int y = 0; y < image.height; y++, gray += image.width) {
        if (layout.pixel_bytes < 3) {
            SG_PICK(sg_isa_of(job), sg_gray_row)(gray, sg_plane_row(image, y), image.width, layout);
            continue;
        }
        const uint8_t *pixel = sg_plane_row(image, y) + layout.first_byte;
        for (int x = 0; x < image.width; x++, pixel += layout.pixel_bytes)
            gray[x] = (uint8_t)((first * pixel[0] + 601 * pixel[1] + third * pixel[2] + 512) >> 10);
    }
}

static SgStatus read_codes(const SgJob *job, uint32_t formats)
{
    const State *state = job->state;
    const SgShape *image = &job->in[0]->shape;
    const SgCodeSearch search = {
        { image->width, image->height, formats }, job->scratch, add_code, job
    };
    *header_of(job) = (SgTableHeader){ 0 };
    return formats ? state->module->read(state->readers, &search, job->error) : SG_OK;
}

static void say_skipped(const SgJob *job, const char *formats)
{
    State *state = job->state;
    if (!atomic_exchange(&state->has_said_skipped, true))
        sg_node_report(
            state->node, SG_NOTICE_WARNING, 1,
            "zxing-cpp has failed while looking for %s in frame %lld; such frames may lack a code",
            formats, (long long)job->frame);
}

/* One format's decoder can fail at a damaged code, or at mere clutter. That must not cost the codes
 * of the other formats, so each is then left out in turn. */
static SgStatus run_cpu(const SgJob *job)
{
    const State *state = job->state;
    const uint32_t chosen = ((const Params *)job->params)->chosen;
    make_gray(job);
    SgStatus status = read_codes(job, chosen);
    for (int bit = 0; bit < SG_CODE_FORMATS && status == SG_SKIP; bit++) {
        if (chosen >> bit & 1 && !(status = read_codes(job, chosen & ~(1U << bit))))
            say_skipped(job, state->known.names[bit].text);
    }
    if (status != SG_SKIP)
        return status;
    say_skipped(job, "any code");
    return read_codes(job, 0);
}

static const SgPort inputs[] = {
    { .name = "image",
      .formats = FORMAT(GRAY8) | FORMAT(GRAY16) | FORMAT(F32) | FORMAT(F32X3) | COLOUR | YUV,
      .help = "Alpha is ignored, and deeper images give the top 8 of the bits that they use" },
};
static const SgPort outputs[] = {
    { .name = "codes",
      .formats = FORMAT(TABLE),
      .flags = SG_PORT_MAY_OVERFLOW,
      .help = "x, y, width, height, format and text, from the top down" },
};
static const SgParam params[] = {
    { PARAM("formats", STRINGS, formats), .initial = "any",
      .help = "Those to look for, such as [QRCode, DataMatrix, EAN-13, Code128]; the start of a "
              "name, such as qr or ean, will do" },
    { PARAM("max-codes", INT, max_codes), .initial = "64", .min = 1, .max = SG_MOST_CODES - 1,
      .help = "Room in the table; of more codes, the largest are kept" },
};

const SgNodeType sg_node_barcode = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_ADAPTS_DEEP_IMAGES,
    .name = "barcode",
    .help = "Reads QR codes, Data Matrix, EAN, Code 128 and other barcodes, with zxing-cpp",
    .flags = SG_NODE_PURE,
    .state_size = sizeof(State),
    .open = open_barcode,
    .close = close_barcode,
    .configure = configure,
    .alpha_use = sg_ignores_alpha,
    .run_cpu = run_cpu,
};
