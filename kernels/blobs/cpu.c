/* Finds blobs in one pass over runs, which are unbroken pieces of a row. A blob is open while it
 * reaches the latest row. Only open blobs need working memory, so that stays in the cache however
 * large the image is. */
#include "kernels/blobs/runs.h"
#include "kernels/blobs/shape.h"

typedef struct Blob {
    SgExtent extent;
    int first;  /* the index of its first pixel, in reading order */
    int parent; /* the label that it was merged into, its own, or FREE; once kept, its sums' index
                 */
} Blob;

enum {
    FREE = -1
};

typedef struct Row {
    int *edges; /* the start and the end of each run, then a start that no run reaches */
    int *labels;
    int runs;
} Row;

typedef struct Finder {
    const SgBlobs *args;
    Blob *open;
    int *free_labels, n_free;
    Blob *kept; /* a heap, once it is full */
    uint32_t n_kept, found;
    bool merged; /* whether two blobs have merged in this row */

    /* These are for shapes. The sums of a free label are zeros. */
    SgShapeSums *open_sums, *kept_sums;
    SgBitPlane bits;
} Finder;

_Static_assert(sizeof(Blob) == 40, "sg_blobs_plain_bytes() counts on it");

static void find_runs(Row *row, const uint8_t *pixels, int width)
{
    row->runs = find_edges(row->edges, pixels, width);
}

static inline int root_of(Blob *open, int label)
{
    while (open[label].parent != label)
        label = open[label].parent = open[open[label].parent].parent;
    return label;
}

/* The order of a heap, whose top is the blob to take out first. */
typedef enum Order {
    LATEST_ON_TOP,
    SMALLEST_ON_TOP, /* and among equals the latest */
} Order;

static inline bool is_above(const Blob *a, const Blob *b, Order order)
{
    return order == SMALLEST_ON_TOP && a->extent.area != b->extent.area
               ? a->extent.area < b->extent.area
               : a->first > b->first;
}

static void sink(Blob *heap, uint32_t count, uint32_t at, Blob blob, Order order)
{
    for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_above(&heap[child + 1], &heap[child], order);
        if (!is_above(&heap[child], &blob, order))
            break;
        heap[at] = heap[child];
    }
    heap[at] = blob;
}

static void make_heap(Blob *heap, uint32_t count, Order order)
{
    for (uint32_t at = count / 2; at--;)
        sink(heap, count, at, heap[at], order);
}

/* In a full table, a blob may push out one that was kept earlier. */
static void keep(Finder *finder, int label)
{
    const uint32_t capacity = finder->args->capacity;
    Blob blob = finder->open[label];
    if (finder->found++ < capacity) {
        blob.parent = (int)finder->n_kept;
        finder->kept[finder->n_kept++] = blob;
        if (finder->n_kept == capacity)
            make_heap(finder->kept, capacity, SMALLEST_ON_TOP);
    } else if (is_above(&finder->kept[0], &blob, SMALLEST_ON_TOP)) {
        blob.parent = finder->kept[0].parent;
        sink(finder->kept, capacity, 0, blob, SMALLEST_ON_TOP);
    } else {
        return;
    }
    if (finder->args->shapes)
        finder->kept_sums[blob.parent] = finder->open_sums[label];
}

/* Consecutive runs of one blob. They add up in registers before they go to its extent. */
typedef struct Stretch {
    int label, left, end;
    uint32_t area;
    uint64_t twice_sum_x;
} Stretch;

static inline void hand_in(Blob *open, Stretch runs, int y)
{
    if (runs.area)
        sg_extent_add(&open[runs.label].extent,
                      (SgExtent){ runs.twice_sum_x / 2, (uint64_t)runs.area * (uint32_t)y,
                                  runs.area, runs.left, runs.end - 1, y });
}

static void join_runs(Finder *finder, Row row, Row above, int y)
{
    Blob *const open = finder->open;
    Stretch held = { .label = FREE };
    for (int run = 0, next = 0; run < row.runs; run++) {
        const int start = row.edges[2 * run], end = row.edges[2 * run + 1];
        while (above.edges[2 * next + 1] < start)
            next++;
        if (above.edges[2 * next] > end) {
            const int label = row.labels[run] = finder->free_labels[--finder->n_free];
            open[label] = (Blob){ sg_extent_of_run(start, end, y),
                                  y * finder->args->mask.width + start, label };
            continue;
        }
        int label = above.labels[next];
        if (label != held.label && (label = root_of(open, label)) != held.label) {
            hand_in(open, held, y);
            held = (Stretch){ .label = label, .left = start };
        }
        row.labels[run] = label;
        held.end = end;
        held.area += (uint32_t)(end - start);
        held.twice_sum_x += (uint64_t)(end - start) * (uint32_t)(start + end - 1);
        while (above.edges[2 * next + 2] <= end) {
            int other = above.labels[++next];
            if (other == label || (other = root_of(open, other)) == label)
                continue;
            sg_extent_add(&open[label].extent, open[other].extent);
            open[label].first = sg_min(open[label].first, open[other].first);
            open[other].parent = label;
            finder->merged = true;
        }
    }
    hand_in(open, held, y);
}

static void start_shapes(Finder *finder, void *memory, int labels)
{
    const SgPlane mask = finder->args->mask;
    finder->open_sums = memset(memory, 0, (size_t)labels * sizeof(SgShapeSums));
    finder->kept_sums = finder->open_sums + labels;
    uint32_t *word = (uint32_t *)(finder->kept_sums + finder->args->capacity);
    finder->bits = (SgBitPlane){ word, sg_div_up(mask.width, 32), mask.height };
    for (int y = 0; y < mask.height; y++) {
        for (int x = 0; x < mask.width; x += 64) {
            const uint64_t bits = bits_at(sg_plane_row(mask, y) + x, mask.width - x);
            *word++ = (uint32_t)bits;
            if (x + 32 < mask.width)
                *word++ = (uint32_t)(bits >> 32);
        }
    }
}

/* Adds row y to the sums of its blobs, and the sums of those that have just been merged away. */
static void add_shapes(Finder *finder, Row row, Row above, int y)
{
    SgOutline outline = { 0 };
    for (int run = 0, column = -1; run < row.runs; run++) {
        const int start = row.edges[2 * run], end = row.edges[2 * run + 1];
        SgShapeSums *sums = &finder->open_sums[root_of(finder->open, row.labels[run])];
        sg_shape_add_run(sums, start, end, y);
        for (int x = start; x < end; x = (x | 31) + 1) {
            if (x / 32 != column)
                outline = sg_outline_at(finder->bits, column = x / 32, y);
            sg_shape_add_outline(sums, outline,
                                 ~0U << x % 32 & ~0U >> (31 - sg_min(end - 1, x | 31) % 32));
        }
    }
    for (int run = 0; finder->merged && run < above.runs; run++) {
        const int label = above.labels[run], root = root_of(finder->open, label);
        if (root != label) {
            sg_shape_add(&finder->open_sums[root], finder->open_sums[label]);
            finder->open_sums[label] = (SgShapeSums){ 0 };
        }
    }
}

/* Frees the labels above that were merged away, or that did not reach row y. */
static void close_blobs(Finder *finder, Row row, Row above, int y)
{
    Blob *const open = finder->open;
    for (int run = 0; finder->merged && run < row.runs; run++)
        row.labels[run] = root_of(open, row.labels[run]);
    finder->merged = false;
    for (int run = 0, label = FREE; run < above.runs; run++) {
        if (above.labels[run] == label)
            continue;
        label = above.labels[run];
        Blob *blob = &open[label];
        if (blob->parent == FREE || (blob->parent == label && blob->extent.bottom == y))
            continue;
        if (blob->parent == label && sg_blob_is_wanted(finder->args, blob->extent.area))
            keep(finder, label);
        if (finder->args->shapes)
            finder->open_sums[label] = (SgShapeSums){ 0 };
        blob->parent = FREE;
        finder->free_labels[finder->n_free++] = label;
    }
}

static void write_table(const Finder *finder)
{
    void *rows = finder->args->table + 1;
    *finder->args->table = (SgTableCounts){ finder->n_kept, finder->found };
    make_heap(finder->kept, finder->n_kept, LATEST_ON_TOP);
    for (uint32_t left = finder->n_kept; left--;) {
        const Blob *last = &finder->kept[0];
        const SgBlob blob = sg_blob_of(last->extent, last->first / finder->args->mask.width);
        if (finder->args->shapes)
            ((SgShapedBlob *)rows)[left] =
                (SgShapedBlob){ blob, sg_shape_of(last->extent, finder->kept_sums[last->parent]) };
        else
            ((SgBlob *)rows)[left] = blob;
        sink(finder->kept, left, 0, finder->kept[left], LATEST_ON_TOP);
    }
}

void SG_THIS_VERSION(sg_find_blobs)(const SgBlobs *args, void *scratch)
{
    const SgPlane mask = args->mask;
    const int most_runs = mask.width / 2 + 2;
    Finder finder = { .args = args, .open = scratch };
    finder.kept = finder.open + 2 * most_runs;
    finder.free_labels = (int *)(finder.kept + args->capacity);
    for (int label = 2 * most_runs; label--;)
        finder.free_labels[finder.n_free++] = label;
    int *const lists = finder.free_labels + 2 * most_runs;
    Row rows[2] = { { lists, lists + 2 * most_runs, 0 },
                    { lists + 3 * most_runs, lists + 5 * most_runs, 0 } };
    if (args->shapes)
        start_shapes(&finder, (uint8_t *)scratch + sg_blobs_plain_bytes(mask.width, args->capacity),
                     2 * most_runs);

    /* An empty row stands above the image, and another below it. */
    find_runs(&rows[1], mask.data, 0);
    for (int y = 0; y <= mask.height; y++) {
        const bool inside = y < mask.height;
        find_runs(&rows[y % 2], sg_plane_row(mask, inside ? y : 0), inside ? mask.width : 0);
        join_runs(&finder, rows[y % 2], rows[1 - y % 2], y);
        if (args->shapes)
            add_shapes(&finder, rows[y % 2], rows[1 - y % 2], y);
        close_blobs(&finder, rows[y % 2], rows[1 - y % 2], y);
    }
    write_table(&finder);
}
