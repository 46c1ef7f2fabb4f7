/* Nearly all candidates score too little, so the work is in ruling them out a vector at a time. */
#include "kernels/detect/detect.h"

enum {
    BATCH = 512
};

static inline int32_t stands_out(float score, float least)
{
    return !((score < least) & (score >= -SG_SLACK));
}

/* Marks the candidates from `first` that have a class with the least score, or a flawed one. */
SG_SPECIALISED void mark_high_scores(int32_t *restrict marks, const SgDetect *args, int first,
                                     int count, bool half)
{
    const SgCandidateNumbers scores = args->scores;
    const SgFloats floats = { scores.floats.items, half };
    const float least = args->min_score;
    const ptrdiff_t classes = args->classes;
    memset(marks, 0, sizeof(*marks) * (size_t)count);
    if (scores.next_candidate == 1) {
        for (ptrdiff_t number = args->first_class; number < classes; number++) {
            const ptrdiff_t row = scores.first + first + number * scores.next_number;
            for (int i = 0; i < count; i++)
                marks[i] |= stands_out(sg_float_at(floats, row + i), least);
        }
        return;
    }
    for (int i = 0; i < count; i++) {
        const ptrdiff_t row = scores.first + (first + i) * scores.next_candidate;
        int32_t high = 0;
        for (ptrdiff_t number = args->first_class; number < classes; number++)
            high |= stands_out(sg_float_at(floats, row + number), least);
        marks[i] = high;
    }
}

/* Marks at least the candidates that score enough or are flawed. */
static void mark_hopefuls(int32_t *marks, const SgDetect *args, int first, int count)
{
    if (args->score_coding == SG_SCORE_PLAIN && args->scores.floats.half)
        mark_high_scores(marks, args, first, count, true);
    else if (args->score_coding == SG_SCORE_PLAIN)
        mark_high_scores(marks, args, first, count, false);
    else
        for (int i = 0; i < count; i++)
            marks[i] = stands_out(sg_objectness(args, first + i), args->min_score);
}

static int gather_keys(const SgDetect *args, SgDetectScratch scratch)
{
    int gathered = 0;
    for (int first = 0; first < args->candidates; first += BATCH) {
        int32_t marks[BATCH];
        const int count = sg_min(BATCH, args->candidates - first);
        mark_hopefuls(marks, args, first, count);
        for (int i = first; i < first + count; i++) {
            if (!marks[i - first])
                continue;
            scratch.keys[gathered] = sg_candidate_decode(
                &scratch.decoded[i], args, i, sg_best_class(args, i, args->first_class, 1));
            gathered += scratch.keys[gathered] != 0;
        }
    }
    return gathered;
}

/* The keys are a heap, which sorts no more of them than are used. qsort() would also allocate. */
static void sink_key(uint64_t *keys, int count, int at)
{
    const uint64_t key = keys[at];
    for (int child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && keys[child + 1] > keys[child];
        if (keys[child] < key)
            break;
        keys[at] = keys[child];
    }
    keys[at] = key;
}

void SG_THIS_VERSION(sg_find_boxes)(const SgDetect *args, void *memory)
{
    const SgDetectScratch scratch = sg_detect_scratch(memory, args->candidates);
    int count = gather_keys(args, scratch), found = 0;
    for (int i = count / 2 - 1; i >= 0; i--)
        sink_key(scratch.keys, count, i);
    while (count) {
        const SgCandidate *next = &scratch.decoded[sg_key_candidate(scratch.keys[0])];
        if (sg_key_is_flawed(scratch.keys[0])) {
            sg_detections_refuse(args, *next);
            return;
        }
        scratch.keys[0] = scratch.keys[--count];
        sink_key(scratch.keys, count, 0);
        bool hidden = false;
        for (int i = 0; args->suppresses && i < found && !hidden; i++)
            hidden = sg_candidate_hides(args, &scratch.kept[i], next);
        if (!hidden)
            scratch.kept[found++] = *next;
    }
    for (int row = 0; row < sg_min(found, args->most_rows); row++)
        sg_detection_store(args, row, scratch.kept[row]);
    sg_detections_finish(args, found);
}
