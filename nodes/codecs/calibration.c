#include "nodes/codecs/calibration.h"

#include <locale.h>
#include <math.h>
#include <strings.h>
#include <yaml.h>

#include "nodes/support/file_error.h"

enum {
    MOST_BYTES = 16 << 20,
    MOST_DEPTH = 32,
    MOST_ANCHORS = 1000,
};

typedef struct File {
    const char *path;
    yaml_document_t yaml;
    SgError *error;
} File;

typedef struct Numbers {
    int count;
    double items[SG_LENS_TERMS];
} Numbers;

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const char *text_of(const yaml_node_t *node)
{
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

/* The value of the first of `names` that the mapping has, in any case, or NULL. */
static const yaml_node_t *find(File *file, const yaml_node_t *mapping, const char *const *names)
{
    for (; mapping && mapping->type == YAML_MAPPING_NODE && *names; names++)
        for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
             pair < mapping->data.mapping.pairs.top; pair++)
            if (!strcasecmp(text_of(yaml_document_get_node(&file->yaml, pair->key)), *names))
                return yaml_document_get_node(&file->yaml, pair->value);
    return NULL;
}

static SgStatus fail(const File *file, const yaml_node_t *node, const char *problem)
{
    return sg_error_set(file->error, SG_ERROR_FILE, "%s:%zu: %s", file->path,
                        node->start_mark.line + 1, problem);
}

/* Takes a number, a list, a list of rows, or a matrix whose `data` is one of those. */
static SgStatus add_numbers(File *file, const yaml_node_t *node, Numbers *numbers, int depth)
{
    const yaml_node_t *data = find(file, node, NAMES("data"));
    node = data ? data : node;
    if (node->type == YAML_SEQUENCE_NODE && depth < 2) {
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++)
            SG_TRY(
                add_numbers(file, yaml_document_get_node(&file->yaml, *item), numbers, depth + 1));
        return SG_OK;
    }
    if (numbers->count == SG_COUNT(numbers->items))
        return fail(file, node, "there are too many numbers here");
    const locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain)
        return sg_no_memory(file->error);
    char *end;
    const double value = strtod_l(text_of(node), &end, plain);
    freelocale(plain);
    if (*end || end == text_of(node) || !isfinite(value))
        return fail(file, node, "a finite number should be here");
    numbers->items[numbers->count++] = value;
    return SG_OK;
}

/* Of a projection's four columns, the last only says where a stereo camera sits. */
static SgStatus read_matrix(File *file, const yaml_node_t *node, SgHomography *matrix)
{
    Numbers numbers = { 0 };
    SG_TRY(add_numbers(file, node, &numbers, 0));
    if (numbers.count != 9 && numbers.count != 12)
        return fail(file, node, "this matrix should have three rows of 3 or 4 numbers");
    for (int i = 0; i < 9; i++)
        matrix->m[i] = numbers.items[i / 3 * (numbers.count / 3) + i % 3];
    if (!sg_homography_invert(&(SgHomography){ 0 }, *matrix))
        return fail(file, node, "this matrix has no inverse; calibrate the camera again");
    return SG_OK;
}

static SgStatus read_side(File *file, const yaml_node_t *node, int *side)
{
    *side = 0;
    if (!node)
        return SG_OK;
    Numbers numbers = { 0 };
    SG_TRY(add_numbers(file, node, &numbers, 0));
    if (numbers.items[0] < 0 || numbers.items[0] > SG_MAX_IMAGE_SIDE)
        return fail(file, node, "this is not the size of an image");
    *side = (int)numbers.items[0];
    return SG_OK;
}

static SgStatus read_model(File *file, const yaml_node_t *root, SgLensModel *model)
{
    const yaml_node_t *flag = find(file, root, NAMES("fisheye_model")),
                      *named = find(file, root, NAMES("distortion_model"));
    const char *name = text_of(named);
    if (!strcmp(name, "plumb_bob") || !strcmp(name, "rational_polynomial"))
        *model = SG_LENS_PINHOLE;
    else if (!strcmp(name, "equidistant") || !strcmp(name, "fisheye"))
        *model = SG_LENS_FISHEYE;
    else if (*name)
        return fail(file, named,
                    "distortion_model should be plumb_bob, rational_polynomial or equidistant");
    else if (flag)
        *model = strcmp(text_of(flag), "0") ? SG_LENS_FISHEYE : SG_LENS_PINHOLE;
    return SG_OK;
}

static SgStatus read_document(File *file, SgCalibration *calibration)
{
    const yaml_node_t *root = yaml_document_get_root_node(&file->yaml);
    const yaml_node_t *camera =
        find(file, root, NAMES("camera_matrix", "cameraMatrix", "K", "mtx"));
    const yaml_node_t *distortion = find(
        file, root,
        NAMES("distortion_coefficients", "distCoeffs", "dist_coeffs", "dist_coeff", "D", "dist"));
    if (!camera || !distortion)
        return sg_error_set(file->error, SG_ERROR_FILE,
                            "%s: it has no %s; give the YAML file of one camera, as OpenCV or ROS "
                            "writes it",
                            file->path, camera ? "distortion_coefficients" : "camera_matrix");
    SG_TRY(read_matrix(file, camera, &calibration->camera));
    Numbers terms = { 0 };
    SG_TRY(add_numbers(file, distortion, &terms, 0));
    calibration->n_terms = terms.count;
    memcpy(calibration->terms, terms.items, sizeof(terms.items));
    SG_TRY(read_model(file, root, &calibration->model));
    SG_TRY(read_side(file, find(file, root, NAMES("image_width", "width")), &calibration->width));
    SG_TRY(
        read_side(file, find(file, root, NAMES("image_height", "height")), &calibration->height));

    /* With no projection beside it, R is the turn from one camera of a pair to the other. */
    const yaml_node_t *projection = find(file, root, NAMES("projection_matrix", "P")),
                      *rotation = find(file, root, NAMES("rectification_matrix", "R"));
    calibration->rotation = (SgHomography){ { 1, 0, 0, 0, 1, 0, 0, 0, 1 } };
    if (projection && rotation)
        SG_TRY(read_matrix(file, rotation, &calibration->rotation));
    return read_matrix(file, projection ? projection : camera, &calibration->projection);
}

/* libyaml's time grows with the square of the nesting and of the anchors, so a first pass counts
 * those. Sets the parser's `problem` if it fails. */
static int check_limits(yaml_parser_t *parser, yaml_document_t *unused)
{
    (void)unused;
    int depth = 0, anchors = 0;
    for (bool more = true; more;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return false;
        const bool opens =
            event.type == YAML_MAPPING_START_EVENT || event.type == YAML_SEQUENCE_START_EVENT;
        depth +=
            opens - (event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT);
        /* Each kind of event that has an anchor starts with it. */
        anchors += (opens || event.type == YAML_SCALAR_EVENT) && event.data.scalar.anchor;
        more = event.type != YAML_DOCUMENT_END_EVENT && event.type != YAML_STREAM_END_EVENT;
        parser->problem_mark = event.start_mark;
        yaml_event_delete(&event);
        if (depth > MOST_DEPTH || anchors > MOST_ANCHORS) {
            parser->problem = depth > MOST_DEPTH ? "nested deeper than the limit of 32"
                                                 : "more anchors than the limit of 1000";
            return false;
        }
    }
    return true;
}

static SgStatus parse(File *file, int (*pass)(yaml_parser_t *, yaml_document_t *),
                      const unsigned char *text, size_t length)
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return sg_no_memory(file->error);
    yaml_parser_set_input_string(&parser, text, length);
    SgStatus status = SG_OK;
    if (!pass(&parser, &file->yaml))
        status = !parser.problem
                     ? sg_no_memory(file->error)
                     : sg_error_set(file->error, SG_ERROR_FILE,
                                    "%s:%zu: %s; give a YAML file, as OpenCV or ROS writes it",
                                    file->path, parser.problem_mark.line + 1, parser.problem);
    yaml_parser_delete(&parser);
    return status;
}

/* `text` has room for one more than MOST_BYTES. */
static SgStatus load(File *file, FILE *stream, unsigned char *text)
{
    const size_t length = fread(text, 1, MOST_BYTES + 1, stream);
    if (ferror(stream))
        return sg_file_error(file->path, "read", file->error);
    if (length > MOST_BYTES)
        return sg_error_set(file->error, SG_ERROR_FILE,
                            "%s: larger than the limit of %d MiB for a calibration", file->path,
                            MOST_BYTES >> 20);
    /* OpenCV starts with "%YAML:1.0", which is not YAML. This makes a comment of it. */
    unsigned char *directive = memmem(text, length, "%YAML:", 6);
    if (directive)
        *directive = '#';
    SG_TRY(parse(file, check_limits, text, length));
    return parse(file, yaml_parser_load, text, length);
}

SgStatus sg_calibration_read(SgCalibration *calibration, const char *path, SgError *error)
{
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return sg_file_error(path, "open", error);
    File file = { .path = path, .error = error };
    unsigned char *text = malloc(MOST_BYTES + 1);
    SgStatus status = text ? load(&file, stream, text) : sg_no_memory(error);
    free(text);
    fclose(stream);
    SG_TRY(status);
    *calibration = (SgCalibration){ 0 };
    status = read_document(&file, calibration);
    yaml_document_delete(&file.yaml);
    return status;
}
