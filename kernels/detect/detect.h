/* A detector's raw output to a table of boxes. Each candidate takes its best class. Those that
 * score enough are sorted, and a box is left out if it overlaps a better one that was kept. */
#ifndef SG_KERNELS_DETECT_H
#define SG_KERNELS_DETECT_H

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
    SG_SCORE_AND_CLASS,  /* the score, and then the class itself */
} SgScoreCoding;

enum {
    SG_FINEST_CELL = 8 /* each further grid has cells of twice the size */
};

typedef struct SgDetect {
    SgCandidateNumbers boxes, scores;
    int candidates;
    int first_class, classes; /* those from the first up to `classes` count */
    SgBoxCoding box_coding;
    SgScoreCoding score_coding;
    int input_width, input_height; /* of the network, for its grids */
    float x, y, scale_x, scale_y;  /* from the boxes' units to the table's */
    float clip_width, clip_height; /* 0 leaves the boxes whole */
    float min_score;
    bool suppresses, across_classes;
    float overlap;
    int most_rows;
    SgTableCounts *table;
} SgDetect;

/* A candidate that scored enough, in the table's units. */
typedef struct SgCandidate {
    float left, top, right, bottom, score;
    int32_t class_number;
} SgCandidate;

typedef struct SgBestClass {
    float value;
    int number;
} SgBestClass;

SG_INLINE float sg_candidate_number(const SgCandidateNumbers *numbers, int candidate, int n)
{
    return sg_float_at(numbers->floats, numbers->first + candidate * numbers->next_candidate +
                                            n * numbers->next_number);
}

/* Among every `step`th class from `first`. Of equal ones the first wins, and NaN never does. */
SG_INLINE SgBestClass sg_best_class(const SgDetect *args, int candidate, int first, int step)
{
    SgBestClass best = { -__builtin_inff(), first };
#ifdef __CUDA_ARCH__
#pragma unroll 5
#endif
    for (int number = first; number < args->classes; number += step) {
        const float value = sg_candidate_number(&args->scores, candidate, number);
        if (value > best.value)
            best.value = value, best.number = number;
    }
    return best;
}

SG_INLINE float sg_candidate_score(const SgDetect *args, int candidate, float best)
{
    if (args->score_coding == SG_SCORE_OBJECTNESS) {
        const float objectness = sg_candidate_number(&args->boxes, candidate, 4);
        return objectness >= args->min_score ? objectness * best : 0;
    }
    if (args->score_coding == SG_SCORE_SOFTMAX) {
        float sum = 0;
        for (int number = 0; number <= args->classes; number++)
            sum += sg_exp(sg_candidate_number(&args->scores, candidate, number) - best);
        return best > -__builtin_inff() ? 1 / sum : 0;
    }
    return args->score_coding == SG_SCORE_SIGMOID ? sg_sigmoid(best) : best;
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

/* Returns the key to sort the candidate by, or 0 if it does not count. A key is larger for a higher
 * score, and then for an earlier candidate. */
SG_INLINE uint64_t sg_candidate_decode(SgCandidate *out, const SgDetect *args, int index,
                                       SgBestClass best)
{
    const float score = sg_candidate_score(args, index, best.value);
    if (!(score >= args->min_score && score > 0 && score < __builtin_inff()))
        return 0;
    if (args->score_coding == SG_SCORE_AND_CLASS) {
        const float number = sg_candidate_number(&args->scores, index, 1);
        if (!(number >= 0 && number < 1e9F))
            return 0;
        best.number = (int)__builtin_rintf(number);
    }
    float box[4];
    for (int i = 0; i < 4; i++)
        box[i] = sg_candidate_number(&args->boxes, index, i);
    if (args->box_coding == SG_BOX_CELL)
        sg_box_from_cell(box, args, index);
    for (int i = 0; i < 2 && args->box_coding != SG_BOX_CORNERS; i++) {
        const float centre = box[i], half = box[i + 2] * 0.5F;
        box[i] = centre - half;
        box[i + 2] = centre + half;
    }
    const SgCandidate decoded = { args->x + box[0] * args->scale_x,
                                  args->y + box[1] * args->scale_y,
                                  args->x + box[2] * args->scale_x,
                                  args->y + box[3] * args->scale_y,
                                  score,
                                  best.number };
    *out = decoded;
    return sg_candidate_is_visible(args, &decoded)
               ? (uint64_t)sg_bits_of(score) << 32 | (uint32_t)~index
               : 0;
}

SG_INLINE int sg_key_candidate(uint64_t key)
{
    return (int)~(uint32_t)key;
}

SG_INLINE float sg_lesser(float a, float b)
{
    return a < b ? a : b;
}

SG_INLINE float sg_greater(float a, float b)
{
    return a > b ? a : b;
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
