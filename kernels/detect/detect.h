/* A detector's raw output to a table of boxes. Each candidate takes its best class. Those that
 * score enough are sorted, and a box is left out if it overlaps a better one that was kept.
 * Numbers that cannot be what the codings say leave the table empty, with a sign of the flaw. */
#ifndef SG_KERNELS_DETECT_H
#define SG_KERNELS_DETECT_H

#include <float.h>

#include "kernels/floats.h"

/* A row of the table. */
typedef struct SgDetection {
    float x, y, width, height, score;
    int32_t class_number;
} SgDetection;

/* Number `n` of candidate `i` is item first + i * next_candidate + n * next_number. */
typedef struct SgCandidateNumbers {
    SgFloats floats;
    int first, next_candidate, next_number;
} SgCandidateNumbers;

typedef enum SgBoxCoding {
    SG_BOX_CORNERS,
    SG_BOX_CENTRE, /* and size */
    SG_BOX_CELL,   /* YOLOX's: from the corner of a grid's cell, and the logarithm of the size */
} SgBoxCoding;

typedef enum SgScoreCoding {
    SG_SCORE_PLAIN,      /* one for each class */
    SG_SCORE_OBJECTNESS, /* the same, times the number that follows the box */
    SG_SCORE_SIGMOID,    /* logits */
    SG_SCORE_SOFTMAX,    /* logits, with one more after the classes that stands for none */
    SG_SCORE_AND_CLASS,  /* one score, which is -1 in padding, and the class itself */
} SgScoreCoding;

enum {
    SG_FINEST_CELL = 8 /* each further grid has cells of twice the size */
};

/* Whether three or four of YOLO's grids have so many cells. */
static inline bool sg_cells_fill_grids(int64_t cells, int width, int height)
{
    for (int grid = 0, cell = SG_FINEST_CELL; grid < 4; grid++, cell *= 2) {
        cells -= (int64_t)sg_div_up(width, cell) * sg_div_up(height, cell);
        if (grid >= 2 && !cells)
            return true;
    }
    return false;
}

typedef struct SgDetect {
    SgCandidateNumbers boxes, scores;
    SgCandidateNumbers class_numbers; /* for SG_SCORE_AND_CLASS */
    int class_bytes;                  /* of each of those, if they are integers */
    bool names_image;                 /* a box follows its image's number, and only 0 is ours */
    int candidates;
    int first_class, classes; /* those from the first up to `classes` count */
    SgBoxCoding box_coding;
    SgScoreCoding score_coding;
    int input_width, input_height; /* of the network, for its grids */
    float x, y, scale_x, scale_y;  /* from the boxes' units to the table's */
    float clip_width, clip_height; /* 0 leaves the boxes whole */
    /* In the boxes' units, or 0: no box reaches this far, or lies wholly this near the origin. */
    float too_far, too_near;
    float min_score;
    bool suppresses, across_classes;
    float overlap;
    int most_rows;
    SgTableCounts *table;
} SgDetect;

/* An empty table with this `found` has a flawed SgCandidate in the place of its first row. */
#define SG_DETECT_FLAWED UINT32_C(0x80000000)

/* In place of a class. The candidate then has the model's own box, and for a score the number at
 * fault. */
typedef enum SgFlaw {
    SG_FLAW_SCORE = -1,
    SG_FLAW_CLASS = -2,
    SG_FLAW_BOX = -3,
} SgFlaw;

/* A candidate that scored enough, in the table's units. */
typedef struct SgCandidate {
    float left, top, right, bottom, score;
    int32_t class_number;
} SgCandidate;

typedef struct SgBestClass {
    float value;
    int number;
} SgBestClass;

SG_INLINE float sg_lesser(float a, float b)
{
    return a < b ? a : b;
}

SG_INLINE float sg_greater(float a, float b)
{
    return a > b ? a : b;
}

SG_INLINE float sg_candidate_number(const SgCandidateNumbers *numbers, int candidate, int n)
{
    return sg_float_at(numbers->floats, numbers->first + candidate * numbers->next_candidate +
                                            n * numbers->next_number);
}

SG_INLINE bool sg_scores_are_logits(const SgDetect *args)
{
    return args->score_coding == SG_SCORE_SIGMOID || args->score_coding == SG_SCORE_SOFTMAX;
}

/* Among every `step`th class from `first`. Of equal ones the first wins. NaN, or a number that is
 * too low for a score, counts as infinite. */
SG_INLINE SgBestClass sg_best_class(const SgDetect *args, int candidate, int first, int step)
{
    const float lowest = sg_scores_are_logits(args)                 ? -__builtin_inff()
                         : args->score_coding == SG_SCORE_AND_CLASS ? -1
                                                                    : -SG_SLACK;
    SgBestClass best = { -__builtin_inff(), first };
#ifdef __CUDA_ARCH__
#pragma unroll 5
#endif
    for (int number = first; number < args->classes; number += step) {
        const float given = sg_candidate_number(&args->scores, candidate, number),
                    value = given >= lowest ? given : __builtin_inff();
        if (value > best.value)
            best.value = value, best.number = number;
    }
    return best;
}

SG_INLINE float sg_objectness(const SgDetect *args, int candidate)
{
    return args->score_coding == SG_SCORE_OBJECTNESS
               ? sg_candidate_number(&args->boxes, candidate, 4)
               : 1;
}

SG_INLINE float sg_class_score(const SgDetect *args, int candidate, float best)
{
    if (args->score_coding == SG_SCORE_SOFTMAX) {
        float sum = 0;
        for (int number = 0; number <= args->classes; number++)
            sum += sg_exp(sg_candidate_number(&args->scores, candidate, number) - best);
        return best > -__builtin_inff() ? 1 / sum : 0;
    }
    return args->score_coding == SG_SCORE_SIGMOID ? sg_sigmoid(best) : best;
}

SG_INLINE float sg_stated_class(const SgDetect *args, int candidate)
{
    const SgCandidateNumbers *numbers = &args->class_numbers;
    if (!args->class_bytes)
        return sg_candidate_number(numbers, candidate, 0);
    const ptrdiff_t low_half = (ptrdiff_t)candidate * args->class_bytes / 4;
    return (float)((const int32_t *)numbers->floats.items)[low_half];
}

/* From SG_BOX_CELL to SG_BOX_CENTRE. The grids follow one another, each row by row. */
SG_INLINE void sg_box_from_cell(float box[4], const SgDetect *args, int index)
{
    int cell = SG_FINEST_CELL, columns = sg_div_up(args->input_width, cell);
    while (index >= columns * sg_div_up(args->input_height, cell)) {
        index -= columns * sg_div_up(args->input_height, cell);
        cell *= 2;
        columns = sg_div_up(args->input_width, cell);
    }
    const int column = index % columns, row = index / columns;
    box[0] = (box[0] + (float)column) * (float)cell;
    box[1] = (box[1] + (float)row) * (float)cell;
    box[2] = sg_exp(box[2]) * (float)cell;
    box[3] = sg_exp(box[3]) * (float)cell;
}

SG_INLINE bool sg_candidate_is_visible(const SgDetect *args, const SgCandidate *box)
{
    const float width = box->right - box->left, height = box->bottom - box->top;
    return width > 0 && height > 0 && width * height < __builtin_inff() &&
           (args->clip_width == 0 || (box->right > 0 && box->left < args->clip_width &&
                                      box->bottom > 0 && box->top < args->clip_height));
}

SG_INLINE bool sg_box_is_possible(const SgDetect *args, const float box[4])
{
    float reach = 0;
    for (int i = 0; i < 4; i++)
        reach = sg_greater(__builtin_fabsf(box[i]), reach);
    return box[2] >= box[0] && box[3] >= box[1] && (args->too_far == 0 || reach < args->too_far) &&
           (reach == 0 || reach >= args->too_near);
}

/* A key is larger for a higher score, and then for an earlier candidate. */
SG_INLINE uint64_t sg_candidate_key(float score, int index)
{
    return (uint64_t)sg_bits_of(score) << 32 | (uint32_t)~index;
}

/* `out` has the model's box already. A flaw sorts before any score. */
SG_INLINE uint64_t sg_candidate_blame(SgCandidate *out, int index, SgFlaw flaw, float number)
{
    out->score = number;
    out->class_number = flaw;
    return sg_candidate_key(__builtin_inff(), index);
}

/* `out` has the model's box and the candidate's score, and gets the table's box. */
SG_INLINE uint64_t sg_candidate_place(SgCandidate *out, const SgDetect *args, int index)
{
    float box[4] = { out->left, out->top, out->right, out->bottom };
    if (!(__builtin_fabsf(box[0] + box[1] + box[2] + box[3]) < __builtin_inff()))
        return sg_candidate_blame(out, index, SG_FLAW_BOX, out->score);
    if (args->box_coding == SG_BOX_CELL)
        sg_box_from_cell(box, args, index);
    for (int i = 0; i < 2 && args->box_coding != SG_BOX_CORNERS; i++) {
        const float centre = box[i], half = box[i + 2] * 0.5F;
        box[i] = centre - half;
        box[i + 2] = centre + half;
    }
    /* A sound model may draw any box for a candidate that it does not believe in. */
    if (!sg_box_is_possible(args, box))
        return out->score < 0.5F ? 0 : sg_candidate_blame(out, index, SG_FLAW_BOX, out->score);
    out->left = args->x + box[0] * args->scale_x;
    out->top = args->y + box[1] * args->scale_y;
    out->right = args->x + box[2] * args->scale_x;
    out->bottom = args->y + box[3] * args->scale_y;
    return sg_candidate_is_visible(args, out) ? sg_candidate_key(out->score, index) : 0;
}

/* Returns the key to sort the candidate by, or 0 if it does not count. */
SG_INLINE uint64_t sg_candidate_decode(SgCandidate *out, const SgDetect *args, int index,
                                       SgBestClass best)
{
    const float objectness = sg_objectness(args, index);
    const bool stated = args->score_coding == SG_SCORE_AND_CLASS;
    if ((objectness < args->min_score && sg_is_probability(objectness)) ||
        (args->names_image && sg_candidate_number(&args->boxes, index, -1) != 0))
        return 0;
    const float highest = sg_scores_are_logits(args) ? FLT_MAX : 1 + SG_SLACK,
                score = objectness * sg_class_score(args, index, best.value),
                number = stated && score > 0 ? sg_stated_class(args, index) : (float)best.number;
    const bool is_whole = number >= 0 && number < 1e9F &&
                          __builtin_fabsf(number - __builtin_rintf(number)) <= SG_SLACK;
    const bool is_sound = sg_is_probability(objectness) && best.value <= highest;
    if (is_sound && is_whole && !(score >= args->min_score && score > 0))
        return 0;
    out->left = sg_candidate_number(&args->boxes, index, 0);
    out->top = sg_candidate_number(&args->boxes, index, 1);
    out->right = sg_candidate_number(&args->boxes, index, 2);
    out->bottom = sg_candidate_number(&args->boxes, index, 3);
    if (!is_sound)
        return sg_candidate_blame(out, index, SG_FLAW_SCORE,
                                  sg_is_probability(objectness)
                                      ? sg_candidate_number(&args->scores, index, best.number)
                                      : objectness);
    if (!is_whole)
        return sg_candidate_blame(out, index, SG_FLAW_CLASS, number);
    out->score = score;
    out->class_number = (int32_t)__builtin_rintf(number);
    return sg_candidate_place(out, args, index);
}

SG_INLINE bool sg_key_is_flawed(uint64_t key)
{
    return key >> 32 == sg_bits_of(__builtin_inff());
}

SG_INLINE int sg_key_candidate(uint64_t key)
{
    return (int)~(uint32_t)key;
}

SG_INLINE bool sg_candidate_hides(const SgDetect *args, const SgCandidate *a, const SgCandidate *b)
{
    if (!args->suppresses || (!args->across_classes && a->class_number != b->class_number))
        return false;
    const float width = sg_lesser(a->right, b->right) - sg_greater(a->left, b->left),
                height = sg_lesser(a->bottom, b->bottom) - sg_greater(a->top, b->top);
    const float both =
        (a->right - a->left) * (a->bottom - a->top) + (b->right - b->left) * (b->bottom - b->top);
    return width > 0 && height > 0 && width * height > args->overlap * (both - width * height);
}

SG_INLINE void sg_detection_store(const SgDetect *args, int row, SgCandidate box)
{
    if (args->clip_width > 0) {
        box.left = box.left > 0 ? box.left : 0;
        box.top = box.top > 0 ? box.top : 0;
        box.right = sg_lesser(box.right, args->clip_width);
        box.bottom = sg_lesser(box.bottom, args->clip_height);
    }
    const SgDetection detection = {
        box.left, box.top, box.right - box.left, box.bottom - box.top, box.score, box.class_number
    };
    ((SgDetection *)(args->table + 1))[row] = detection;
}

SG_INLINE void sg_detections_finish(const SgDetect *args, int found)
{
    args->table->count = (uint32_t)sg_min(found, args->most_rows);
    args->table->found = (uint32_t)found;
}

SG_INLINE void sg_detections_refuse(const SgDetect *args, SgCandidate flawed)
{
    args->table->count = 0;
    args->table->found = SG_DETECT_FLAWED;
    *(SgCandidate *)(args->table + 1) = flawed;
}

typedef struct SgDetectScratch {
    uint64_t *keys;    /* for each candidate */
    uint64_t *sorting; /* room for the next power of two */
    SgCandidate *decoded, *kept;
} SgDetectScratch;

static inline size_t sg_detect_scratch_bytes(int candidates)
{
    return (size_t)candidates * (3 * sizeof(uint64_t) + 2 * sizeof(SgCandidate));
}

static inline SgDetectScratch sg_detect_scratch(void *memory, int candidates)
{
    uint64_t *keys = (uint64_t *)memory;
    SgCandidate *decoded = (SgCandidate *)(keys + 3 * (ptrdiff_t)candidates);
    const SgDetectScratch scratch = { keys, keys + candidates, decoded, decoded + candidates };
    return scratch;
}

typedef void SgDetectFunction(const SgDetect *args, void *scratch);
SG_VERSIONS(SgDetectFunction, sg_find_boxes);
SG_KERNEL int sg_find_boxes_cuda(const SgDetect *args, void *scratch, void *stream);

#endif
