#include "kernels/anomaly/learn.h"

#include "kernels/anomaly/patches.h"

/* About what a camera's noise gives. Added to scores, it keeps their ratios sound near 0. */
static const float NOISE = 2;

size_t sg_learnt_bytes(SgSheetSize size, int n_good)
{
    return sg_whole_lines((size_t)size.copies_bytes) + sg_sheet_bytes(size) * (size_t)n_good;
}

void sg_anomaly_use_learnt(SgAnomaly *args, const void *learnt)
{
    args->master = learnt;
    args->good = (const uint8_t *)learnt + sg_learnt_bytes(args->size, 0);
}

static void run_phases(const SgAnomaly *args, SgAnomalyPhase first, SgAnomalyPhase last)
{
    const SgIsa isa = sg_isa_best();
    for (SgAnomalyPhase phase = first; phase <= last; phase++)
        SG_PICK(isa, sg_anomaly_run)
    (args, phase, (SgRange){ .end = sg_anomaly_items(args, phase) });
}

static void take_as_master(SgAnomaly args, void *learnt, SgPlane lab)
{
    args.lab = lab;
    args.copies = learnt;
    make_copies(&args, 256);
}

/* The part that is most like the others, as they lie. */
static int most_typical(const SgGoodPart *parts, int count)
{
    const int words = parts->lab.width * parts->lab.height * 3 / 4;
    uint64_t least = UINT64_MAX;
    int typical = 0;
    for (int i = 0; i < count; i++) {
        uint64_t sum = 0;
        for (int other = 0; other < count; other++)
            sum += pixels_apart((const uint32_t *)parts[i].lab.data,
                                (const uint32_t *)parts[other].lab.data, words);
        if (sum < least)
            least = sum, typical = i;
    }
    return typical;
}

static void align_all(SgAnomaly args, uint8_t *sheets, const SgGoodPart *parts)
{
    for (int i = 0; i < args.n_good; i++) {
        args.lab = parts[i].lab;
        args.sheet = sheets + sg_sheet_bytes(args.size) * (size_t)i;
        run_phases(&args, SG_ANOMALY_PREPARE, SG_ANOMALY_ALIGN);
    }
}

static uint8_t median_of_sheets(const SgAnomaly *args, int offset)
{
    uint8_t values[SG_ANOMALY_MOST_GOOD];
    for (int i = 0; i < args->n_good; i++)
        values[i] = args->good[sg_sheet_bytes(args->size) * (size_t)i + (size_t)offset];
    int median = 0;
    for (int bit = 128; bit; bit /= 2) {
        int below = 0;
        for (int i = 0; i < args->n_good; i++)
            below += values[i] < (median | bit);
        median |= below <= args->n_good / 2 ? bit : 0;
    }
    return (uint8_t)median;
}

/* Into `args->lab`. Being a median, it shows nothing of a few strays. */
static void merge_sheets(const SgAnomaly *args)
{
    for (int y = 0; y < args->lab.height; y++)
        for (int x = 0; x < 3 * args->lab.width; x++)
            sg_plane_row(args->lab, y)[x] =
                median_of_sheets(args, sheet_offset(&args->size, x / 3 + 2, y + 2, x % 3));
}

static float score_sheet(SgAnomaly args, uint8_t *sheet, int left_out)
{
    SgVerdict verdict;
    args.sheet = sheet, args.left_out = left_out, args.verdict = &verdict;
    run_phases(&args, SG_ANOMALY_COMPARE, SG_ANOMALY_JUDGE);
    return verdict.score;
}

static float score_blank(const SgAnomaly *args)
{
    const int pixels = args->lab.width * args->lab.height;
    int sums[3] = { 0 };
    for (int i = 0; i < 3 * pixels; i++)
        sums[i % 3] += args->lab.data[i];
    for (int plane = 0; plane < SG_SHEET_PLANES; plane++)
        memset(args->sheet + plane * args->size.plane_bytes, sums[plane % 3] / pixels,
               (size_t)args->size.plane_bytes);
    return score_sheet(*args, args->sheet, -1);
}

/* Scores have a long upper tail, and their fourth roots are near to normal. The limit is where one
 * good part in 160 would then lie beyond it. A few scores may spread widely by chance, so it
 * is never far above the highest. */
static float limit_for(const SgGoodPart *parts, int count)
{
    double sum = 0, squares = 0, highest = 0;
    for (int i = 0; i < count; i++) {
        const double root = sqrt(sqrt((double)(parts[i].score + NOISE)));
        sum += root, squares += root * root, highest = fmax(highest, root);
    }
    const double mean = sum / count, variance = (squares - sum * mean) / (count - 1),
                 spread = sqrt(fmax(variance, mean * mean / 900)),
                 root = fmin(mean + 2.5 * spread, highest * 1.06);
    return (float)(root * root * root * root);
}

float sg_anomaly_learn(SgAnomaly *args, void *learnt, SgGoodPart *parts, int count)
{
    uint8_t *sheets = (uint8_t *)learnt + sg_learnt_bytes(args->size, 0);
    sg_anomaly_use_learnt(args, learnt);
    args->n_good = count, args->left_out = -1;
    const SgPlane typical = parts[most_typical(parts, count)].lab;
    args->lightness = mean_lightness(typical);
    take_as_master(*args, learnt, typical);
    align_all(*args, sheets, parts);
    merge_sheets(args);
    take_as_master(*args, learnt, args->lab);
    align_all(*args, sheets, parts);

    for (int i = 0; i < count; i++)
        parts[i].score = score_sheet(*args, sheets + sg_sheet_bytes(args->size) * (size_t)i, i);
    args->limit = limit_for(parts, count);
    return score_blank(args);
}

static float nth_score(const SgGoodPart *parts, int count, int nth)
{
    float found = 0;
    for (int i = 0; i < count; i++) {
        int lower = 0;
        for (int other = 0; other < count; other++)
            lower += parts[other].score < parts[i].score;
        found = lower <= nth ? fmaxf(found, parts[i].score) : found;
    }
    return found + NOISE;
}

/* The lower quartile still tells, when strays are so many that the median is one of them. */
float sg_anomaly_stray_score(const SgGoodPart *parts, int count)
{
    return fminf(3.5F * nth_score(parts, count, count / 2), 5 * nth_score(parts, count, count / 4));
}
