/* Finds a template's edges at each level, and chooses the levels and the points to use. */
#include "kernels/locate/edges.h"
#include "kernels/locate/locate.h"

enum {
    LEAST_POINTS = 12,
    FEW_EDGES = 100, /* a template with no more needs its weaker ones too */
    DISTRICTS = 5,   /* along each side */
    LEAST_SEARCH_EDGES = 36,
    LEAST_SEARCH_RADIUS = 8,
    RADIUS_A_LEVEL = 7,
    MOST_SEARCH_RADIUS = 100,
};

/* In gray levels to a pixel. A sharp step of five levels has about this. */
#define LEAST_STRENGTH 2.0F

/* One level's edge pixels, the strongest first. */
typedef struct Edges {
    SgEdgePoint *points;
    int count;
    float strong; /* the strength of its main edges */
} Edges;

/* The bell is (1 - (x / 3)^2)^4, which is close to a Gaussian with a sigma of 0.9. Its taps add up
 * to one and its slope's to nothing, exactly, so that a flat picture has no gradient. */
static SgEdgeTaps taps_at(double phase)
{
    double bell[SG_TAPS], slope[SG_TAPS], area = 0, rise = 0;
    for (int i = 0; i < SG_TAPS; i++) {
        const double x = i - 2 - phase, arch = 1 - x * x / 9;
        bell[i] = arch * arch * arch * arch, slope[i] = x * arch * arch * arch;
        area += bell[i], rise += x * slope[i];
    }
    SgEdgeTaps taps = { 0 };
    int bell_left = SG_TAP_UNIT, slope_left = 0;
    for (int i = 0; i < SG_TAPS; i++) {
        bell_left -= taps.bell[i] = (int16_t)rint(bell[i] / area * SG_TAP_UNIT);
        slope_left -= taps.slope[i] = (int16_t)rint(slope[i] / rise * SG_TAP_UNIT);
    }
    const int nearest = phase < 0.5 ? 2 : 3;
    taps.bell[nearest] = (int16_t)(taps.bell[nearest] + bell_left);
    taps.slope[nearest] = (int16_t)(taps.slope[nearest] + slope_left);
    return taps;
}

static float length_of(SgPoint vector)
{
    return sqrtf(sg_dot(vector, vector));
}

/* Whether an edge runs through the pixel whose centre is `at`. The point then lies just where a fit
 * to the template itself would see it, and its weight is the edge's sharpness. */
static bool find_edge(SgEdgePoint *point, SgPlane plane, const SgEdgeTaps *taps, SgPoint at)
{
    const SgPoint gradient = sg_gradient_at(plane, taps, at);
    const float length = length_of(gradient);
    if (length < LEAST_STRENGTH / 2)
        return false;
    const SgPoint normal = { gradient.x / length, gradient.y / length };
    SgEdge edge = { .offset = 1 };
    for (int round = 0; round < 6 && fabsf(edge.offset) > 0.004F; round++) {
        edge = sg_edge_near(plane, taps, at, normal, 0);
        at = sg_step(at, normal, edge.offset);
        if (edge.strength == 0 || !sg_is_inside(plane, at, 0.5F))
            return false;
    }
    *point = (SgEdgePoint){ at, normal, edge.strength, edge.sharpness, 0 };
    return edge.sharpness > 0.02F * edge.strength &&
           edge.strength > 0.97F * length_of(edge.gradient);
}

static int compare(float a, float b)
{
    return (a > b) - (a < b);
}

/* Equal ones go by their places, since qsort() would leave their order to the C library. */
static int strongest_first(const void *first, const void *second)
{
    const SgEdgePoint *a = first, *b = second;
    return 8 * compare(b->strength, a->strength) + 4 * compare(a->at.y, b->at.y) +
           2 * compare(a->at.x, b->at.x) + compare(a->normal.x, b->normal.x);
}

/* Leaves out the edges that are much weaker than the main ones, such as those of noise. */
static bool find_edges(Edges *edges, SgPlane plane, const SgEdgeTaps *taps)
{
    edges->points = malloc((size_t)plane.width * (size_t)plane.height * sizeof(SgEdgePoint));
    if (!edges->points)
        return false;
    for (int y = 0; y < plane.height; y++)
        for (int x = 0; x < plane.width; x++)
            edges->count += find_edge(&edges->points[edges->count], plane, taps,
                                      (SgPoint){ (float)x + 0.5F, (float)y + 0.5F });
    qsort(edges->points, (size_t)edges->count, sizeof(SgEdgePoint), strongest_first);
    if (edges->count)
        edges->strong =
            edges->points[sg_min(edges->count, plane.width + plane.height) / 4].strength;
    while (edges->count && edges->points[edges->count - 1].strength <
                               (edges->count > FEW_EDGES ? 0.2F : 0.1F) * edges->strong)
        edges->count--;
    return true;
}

static void find_centre(SgModel *model, const Edges *edges)
{
    SgPoint low = edges->points[0].at, high = low;
    for (int i = 1; i < edges->count; i++) {
        const SgPoint at = edges->points[i].at;
        low = (SgPoint){ fminf(low.x, at.x), fminf(low.y, at.y) };
        high = (SgPoint){ fmaxf(high.x, at.x), fmaxf(high.y, at.y) };
    }
    model->centre = (SgPoint){ (low.x + high.x) / 2, (low.y + high.y) / 2 };
    model->half_size = (SgPoint){ (high.x - low.x) / 2, (high.y - low.y) / 2 };
}

/* The coarsest level that still shows the template: large enough, and not faded as fine texture
 * does. A larger copy is safer where the part is hidden, and the higher the level, the less it
 * costs. */
static int choose_top(const SgModel *model, const Edges *edges)
{
    int top = 0;
    for (float radius = length_of(model->half_size); top + 1 < SG_LOCATE_LEVELS;
         top++, radius /= 2) {
        const Edges *next = &edges[top + 1];
        const bool shows = radius / 2 >= (float)sg_max(LEAST_SEARCH_RADIUS, RADIUS_A_LEVEL * top) &&
                           next->count >= LEAST_SEARCH_EDGES &&
                           next->strong >= 0.2F * edges[0].strong;
        if (!shows && (radius <= MOST_SEARCH_RADIUS || next->count < LEAST_POINTS))
            break;
    }
    return top;
}

/* Takes the strongest edge of each quarter of the directions in each cell of a grid. Returns false
 * if there are more than `most`. `taken` has a byte for each pixel. */
static bool take_points(SgStage *stage, const Edges *edges, SgPlane plane, float cell, int most,
                        uint8_t *taken)
{
    const int columns = (int)((float)(plane.width - 1) / cell) + 1,
              rows = (int)((float)(plane.height - 1) / cell) + 1;
    memset(taken, 0, (size_t)columns * (size_t)rows);
    stage->count = 0;
    for (const SgEdgePoint *point = edges->points; point < edges->points + edges->count; point++) {
        uint8_t *quarters = &taken[(int)((point->at.y - 0.5F) / cell) * columns +
                                   (int)((point->at.x - 0.5F) / cell)];
        const int quarter =
            1 << (2 * (point->normal.x > point->normal.y) + (point->normal.x > -point->normal.y));
        if (*quarters & quarter)
            continue;
        if (stage->count == most)
            return false;
        *quarters |= (uint8_t)quarter;
        stage->points[stage->count++] = *point;
    }
    return true;
}

static int district_of(SgPoint at, SgPlane plane)
{
    return (int)(at.y / (float)plane.height * DISTRICTS) * DISTRICTS +
           (int)(at.x / (float)plane.width * DISTRICTS);
}

/* Hiding a crowded part of the template should cost no more than hiding any other. */
static void share_out(SgStage *stage, SgPlane plane, float strong)
{
    float crowds[DISTRICTS * DISTRICTS] = { 0 }, total = 0;
    for (SgEdgePoint *point = stage->points; point < stage->points + stage->count; point++) {
        point->share = fminf(2 * point->strength / strong, 1);
        crowds[district_of(point->at, plane)] += point->share;
        total += point->share;
    }
    for (SgEdgePoint *point = stage->points; point < stage->points + stage->count; point++)
        point->share *=
            fminf(total / (DISTRICTS * DISTRICTS) / crowds[district_of(point->at, plane)], 1);
}

static void add_stage(SgModel *model, int level, const Edges *edges, SgPlane plane, int most,
                      uint8_t *taken)
{
    SgStage *stage = &model->stages[model->n_stages++];
    stage->level = level;
    stage->is_search = stage == model->stages;
    for (float cell = 1; !take_points(stage, edges, plane, cell, most, taken);)
        cell *= 1.03F;
    share_out(stage, plane, edges->strong);
    float sharpness = 0;
    for (int i = 0; i < stage->count; i++)
        sharpness += stage->points[i].weight;
    for (SgEdgePoint *point = stage->points; point < stage->points + stage->count; point++) {
        point->weight = fminf(point->weight * (float)stage->count / (2 * sharpness), 1);
        /* What lies beyond the template will move an edge that is this near to it. */
        if (!level && !sg_is_inside(plane, point->at, 3)) {
            const bool is_nearer = !sg_is_inside(plane, point->at, 2);
            point->weight *= is_nearer ? 0.02F : 0.2F;
            point->share *= is_nearer ? 0.2F : 1;
        }
        point->at = sg_step(point->at, model->centre, -1 / (float)(1 << level));
        stage->radius = fmaxf(stage->radius, length_of(point->at));
    }
}

/* Tries places that are spread evenly over the box around the edges, by the plastic number. */
static void find_plain_points(SgModel *model, SgPlane gray)
{
    const SgStage *finest = &model->stages[model->n_stages - 1];
    for (int i = 0; i < finest->count; i++)
        model->edge_strength += finest->points[i].strength / (float)(3 * finest->count);
    for (uint32_t i = 0; i < 4 * SG_MOST_PLAIN_POINTS && model->n_plain < SG_MOST_PLAIN_POINTS;
         i++) {
        const SgPoint at = {
            (float)(int32_t)(i * 0xc13fa9a9U) * 0x1p-31F * (model->half_size.x + 4),
            (float)(int32_t)(i * 0x91e10da5U) * 0x1p-31F * (model->half_size.y + 4)
        };
        const SgPoint place = sg_step(model->centre, at, 1);
        if (sg_is_inside(gray, place, 1) &&
            length_of(sg_gradient_at(gray, model->taps, place)) < model->edge_strength / 3)
            model->plain[model->n_plain++] = at;
    }
}

static SgLearning learSG_LOCATE_LEVELS(SgModel *model, const SgPlane *levels, Edges *edges,
                                       uint8_t *spare)
{
    for (int level = 0; level < SG_LOCATE_LEVELS; level++)
        if (!find_edges(&edges[level], levels[level], model->taps))
            return SG_LEARNING_NO_MEMORY;
    if (edges[0].count < LEAST_POINTS || edges[0].strong < LEAST_STRENGTH)
        return SG_LEARNING_NO_EDGES;
    find_centre(model, &edges[0]);
    const int top = choose_top(model, edges);
    add_stage(model, top, &edges[top], levels[top], SG_SEARCH_POINTS, spare);
    for (int level = top - 1; level > 0; level--)
        add_stage(model, level, &edges[level], levels[level],
                  sg_min(SG_MOST_POINTS / 2, 80 << (top - level)), spare);
    add_stage(model, 0, &edges[0], levels[0], SG_MOST_POINTS, spare);
    find_plain_points(model, levels[0]);
    SG_PICK(sg_isa_best(), sg_model_find_twins)(model, levels);
    return SG_LEARNT;
}

SgLearning sg_model_learn(SgModel *model, SgPlane gray)
{
    model->width = gray.width, model->height = gray.height;
    for (int phase = 0; phase < SG_TAP_PHASES; phase++)
        model->taps[phase] = taps_at((double)phase / SG_TAP_PHASES);

    /* Room for a byte a pixel, and then for the smaller levels. */
    const size_t pixels = (size_t)gray.width * (size_t)gray.height;
    uint8_t *memory = malloc(2 * pixels);
    if (!memory)
        return SG_LEARNING_NO_MEMORY;
    SgPlane levels[SG_LOCATE_LEVELS] = { gray };
    uint8_t *unused = memory + pixels;
    for (int level = 1; level < SG_LOCATE_LEVELS; level++) {
        const SgPlane from = levels[level - 1];
        const int width = sg_div_up(from.width, 2), height = sg_div_up(from.height, 2);
        levels[level] = (SgPlane){ unused, width, width, height };
        unused += width * height;
        sg_halve_rows_scalar(&(SgHalving){ from, levels[level] }, (SgRange){ .end = height });
    }
    Edges edges[SG_LOCATE_LEVELS] = { 0 };
    const SgLearning result = learSG_LOCATE_LEVELS(model, levels, edges, memory);
    for (int level = 0; level < SG_LOCATE_LEVELS; level++)
        free(edges[level].points);
    free(memory);
    return result;
}
