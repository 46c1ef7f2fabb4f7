#include "nodes/measure/good_parts.h"

#include <math.h>

#include "kernels/anomaly/learn.h"
#include "kernels/resize/resize.h"
#include "nodes/codecs/whole_picture.h"
#include "nodes/source/listing.h"
#include "nodes/support/pixels.h"

enum {
    FEWEST = 3,
    ENOUGH = 20,
    MOST = SG_ANOMALY_MOST_GOOD,
    LEAST_SIDE = 16,
};

typedef struct Lesson {
    SgGoodParts *good;
    SgNode *node;
    const char *path; /* or the pattern */
    bool is_drawn;
    SgListing listing;
    SgView shrunk[MOST], labs[MOST];
    SgGoodPart parts[MOST];
    int n_read, count;
    void *scratch;
} Lesson;

SgStatus sg_good_parts_check(const SgGoodParts *good, const SgShape *shape, const char *name,
                             SgError *error)
{
    const SgShape *first = &good->shape;
    const double stretch =
        (double)shape->width * first->height / ((double)shape->height * first->width);
    if (fmax(stretch, 1 / stretch) > 1.1)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s is %dx%d, and the first good part %dx%d; crop them alike", name,
                            shape->width, shape->height, first->width, first->height);
    if (sg_sample_of(shape) != sg_sample_of(first))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s is %s, and the first good part %s; store them at the same depth",
                            name, sg_format_name(shape->format), sg_format_name(first->format));
    return SG_OK;
}

static SgStatus choose_size(SgGoodParts *good, const char *path, int max_pixels, SgError *error)
{
    const int width = good->shape.width, height = good->shape.height;
    const double share = fmin(fmin(1, sqrt((double)max_pixels / width / height)),
                              (double)SG_ANOMALY_MOST_SIDE / sg_max(width, height));
    good->args.size =
        sg_sheet_size((int)(width * share + 0.5) & ~1, (int)(height * share + 0.5) & ~1);
    if (sg_min(good->args.size.width, good->args.size.height) < LEAST_SIDE)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s is too small or too narrow at %dx%d; each side needs %d pixels, "
                            "also when it is shrunk to max-pixels",
                            path, width, height, LEAST_SIDE);
    return SG_OK;
}

/* As the node shrinks each frame, so that both have the same sharpness. */
static SgStatus shrink(SgView *shrunk, const SgView *picture, SgSheetSize size, SgError *error)
{
    const SgShape *shape = &picture->shape;
    SG_TRY(sg_picture_allocate(
        shrunk, (SgShape){ .format = shape->format, .width = size.width, .height = size.height },
        error));
    const SgResize args =
        sg_resize_args(sg_plane_of(picture), sg_plane_of(shrunk), sg_channels_at(shape, 0),
                       sg_sample_of(shape), SG_FILTER_AREA);
    const SgRange rows = { .end = size.height,
                           .scratch = calloc(1, sg_resize_scratch_bytes(shape->width, size.width,
                                                                        sg_pixel_bytes(shape))) };
    if (!rows.scratch)
        return sg_no_memory(error);
    SG_PICK(sg_isa_best(), sg_resize_rows)(&args, rows);
    free(rows.scratch);
    return SG_OK;
}

static SgStatus read_part(Lesson *lesson, const char *path, int max_pixels, SgError *error)
{
    SgGoodParts *good = lesson->good;
    const int index = lesson->n_read++;
    SgView picture = { 0 };
    SgStatus status = lesson->is_drawn ? sg_picture_draw(&picture, path, index, error)
                                       : sg_picture_read(&picture, path, error);
    if (!status && !index) {
        good->shape = picture.shape;
        status = choose_size(good, path, max_pixels, error);
    }
    if (!status)
        status = sg_good_parts_check(good, &picture.shape, path, error);
    if (!status)
        status = shrink(&lesson->shrunk[index], &picture, good->args.size, error);
    if (!status)
        good->scale = fminf(good->scale, sg_picture_narrowing(&picture));
    free(picture.data[0]);
    lesson->parts[index].name = path;
    return status;
}

/* A copy would find itself among the others, and so make the limit too tight. */
static SgStatus keep_if_new(Lesson *lesson, int index, SgError *error)
{
    const SgSheetSize size = lesson->good->args.size;
    SgView *lab = &lesson->labs[index];
    SG_TRY(sg_picture_allocate(
        lab, (SgShape){ .format = SG_FORMAT_LAB, .width = size.width, .height = size.height },
        error));
    SgConvert args = sg_conversion_of(&lesson->shrunk[index], SG_FORMAT_LAB, sg_plane_of(lab));
    args.lab = sg_lab_tables();
    args.scale = lesson->good->scale;
    SG_PICK(sg_isa_best(), sg_convert_rows)(&args, (SgRange){ .end = size.height });
    for (int i = 0; i < lesson->count; i++)
        if (!memcmp(lesson->parts[i].lab.data, lab->data[0], sg_shape_bytes(&lab->shape)))
            return SG_OK;
    lesson->parts[lesson->count++] =
        (SgGoodPart){ .lab = sg_plane_of(lab), .name = lesson->parts[index].name };
    return SG_OK;
}

static SgStatus read_parts(Lesson *lesson, int max_pixels, SgError *error)
{
    if (!lesson->is_drawn)
        SG_TRY(sg_listing_of_images(&lesson->listing, lesson->node, lesson->path, error));
    const size_t found = lesson->is_drawn ? ENOUGH : lesson->listing.count,
                 wanted = found < MOST ? found : MOST;
    if (wanted < found)
        sg_node_report(lesson->node, SG_NOTICE_WARNING, 1,
                       "%s has %zu pictures; it learns from %d, spread evenly among them",
                       lesson->path, found, MOST);
    lesson->good->scale = INFINITY;
    for (size_t i = 0; i < wanted; i++)
        SG_TRY(read_part(
            lesson, lesson->is_drawn ? lesson->path : lesson->listing.paths[i * found / wanted],
            max_pixels, error));
    for (int i = 0; i < lesson->n_read; i++)
        SG_TRY(keep_if_new(lesson, i, error));
    if (lesson->count < FEWEST)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s has too few pictures that differ: %d. It takes %d to see how good "
                            "parts vary, and %d to set a sound limit; for exact copies of one "
                            "picture, use the graph inspect",
                            lesson->path, lesson->count, FEWEST, ENOUGH);
    return SG_OK;
}

static SgStatus drop_strays(Lesson *lesson, SgError *error)
{
    const float stray_score = sg_anomaly_stray_score(lesson->parts, lesson->count);
    int kept = 0;
    for (int i = 0; i < lesson->count; i++) {
        const SgGoodPart part = lesson->parts[i];
        if (part.score <= stray_score)
            lesson->parts[kept++] = part;
        else
            sg_node_report(lesson->node, SG_NOTICE_WARNING, 1,
                           "%s disagrees with the other good parts, and is left out; remove it, or "
                           "add more like it",
                           part.name);
    }
    if (kept < FEWEST || kept < lesson->count * 2 / 3)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "the pictures in %s disagree: only %d of %d are alike; keep those of "
                            "good parts of one kind",
                            lesson->path, kept, lesson->count);
    lesson->count = kept;
    return SG_OK;
}

static SgStatus learn(Lesson *lesson, SgError *error)
{
    SgGoodParts *good = lesson->good;
    const size_t tables = sg_whole_lines(sizeof(SgLabTables));
    size_t scratch_bytes = 0, used = 0;
    sg_anomaly_lay_out(&good->args, NULL, &scratch_bytes);
    lesson->scratch = calloc(1, scratch_bytes);
    good->kept = calloc(1, tables + sg_learnt_bytes(good->args.size, lesson->count));
    if (!lesson->scratch || !good->kept)
        return sg_no_memory(error);
    memcpy(good->kept, sg_lab_tables(), sizeof(SgLabTables));
    sg_anomaly_lay_out(&good->args, lesson->scratch, &used);

    float blank = sg_anomaly_learn(&good->args, good->kept + tables, lesson->parts, lesson->count);
    SG_TRY(drop_strays(lesson, error));
    if (lesson->count < good->args.n_good)
        blank = sg_anomaly_learn(&good->args, good->kept + tables, lesson->parts, lesson->count);
    good->kept_bytes = tables + sg_learnt_bytes(good->args.size, lesson->count);

    if (lesson->count < ENOUGH)
        sg_node_report(lesson->node, SG_NOTICE_WARNING, 1,
                       "%d good parts are too few for a sound limit, so small flaws may pass; "
                       "give it %d or more",
                       lesson->count, ENOUGH);
    if (blank <= good->args.limit)
        sg_node_report(lesson->node, SG_NOTICE_WARNING, 1,
                       "even a blank picture would pass: the good parts in %s are plain, or "
                       "disagree too much",
                       lesson->path);
    return SG_OK;
}

SgStatus sg_good_parts_learn(SgGoodParts *good, SgNode *node, const char *path, const char *pattern,
                             int max_pixels, SgError *error)
{
    Lesson lesson = {
        .good = good, .node = node, .path = *path ? path : pattern, .is_drawn = !*path
    };
    SgStatus status = read_parts(&lesson, max_pixels, error);
    if (!status)
        status = learn(&lesson, error);
    for (int i = 0; i < lesson.n_read; i++) {
        free(lesson.shrunk[i].data[0]);
        free(lesson.labs[i].data[0]);
    }
    free(lesson.scratch);
    sg_listing_release(&lesson.listing);
    return status;
}
