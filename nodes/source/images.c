/* The pages of a set of image files. Stepping through them reads only headers, so that the frames
 * can then be decoded side by side. */
#include <inttypes.h>
#include <string.h>

#include "nodes/source/feed.h"
#include "nodes/source/listing.h"

typedef struct Place {
    size_t file;
    int page, most_pages; /* of that file */
    bool has_several_pages;
    bool rewound;       /* what the files leave out has been said */
    uint64_t next_page; /* as its codec finds it */
    char name[NAME_MAX + 16];
} Place;

typedef struct State {
    SgListing listing;
    SgBackground background;
    bool as_tensors;
    Place place, mark;
} State;

/* A cookie holds a page's place. For a plain JPEG it has this bit, and the length above the place.
 */
static const uint64_t PLAIN_JPEG = UINT64_C(1) << 63;
enum {
    PLACE_BITS = 36,
    LENGTH_BITS = 63 - PLACE_BITS,
};

static uint64_t pack_place(uint64_t place, uint64_t plain_jpeg_bytes)
{
    const bool fits = !(place >> PLACE_BITS) && !(plain_jpeg_bytes >> LENGTH_BITS);
    return plain_jpeg_bytes && fits ? PLAIN_JPEG | plain_jpeg_bytes << PLACE_BITS | place : place;
}

static bool takes(const SgFed *source)
{
    return *source->params->path;
}

static SgStatus open_images(SgFed *source, SgError *error)
{
    SgNode *node = source->node;
    const SgSourceParams *params = source->params;
    State *state = source->state;
    const bool keeps_alpha =
        params->background == SG_BACKGROUND_CONTRASTING && !node->alpha_is_ignored;
    state->background = keeps_alpha ? SG_BACKGROUND_NONE : params->background;
    state->as_tensors =
        params->array ? params->array == SG_ARRAY_TENSOR : node->read_formats == FORMAT(TENSOR);
    SG_TRY(sg_listing_of_images(&state->listing, node, params->path, error));
    source->has_several_files = state->listing.count > 1;
    if (state->as_tensors)
        node->device = (SgDevice){ 0 };
    if (params->decoder == SG_DECODER_GPU && node->device.kind != SG_DEVICE_CUDA)
        sg_node_report(
            node, SG_NOTICE_WARNING, 1,
            "decoder is gpu, but the source is not on a GPU, so the CPU decodes its pictures");
    return SG_OK;
}

static void close_images(SgFed *source)
{
    sg_listing_release(&((State *)source->state)->listing);
}

static void name_frame(Place *place, const char *path)
{
    const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path,
               *dot = strrchr(base, '.');
    const int stem = (int)(dot && dot != base ? (size_t)(dot - base) : strlen(base));
    if (place->has_several_pages)
        snprintf(place->name, sizeof(place->name), "%.*s-%d", stem, base, place->page + 1);
    else
        snprintf(place->name, sizeof(place->name), "%.*s", stem, base);
}

static void leave_page(Place *place, uint64_t next_page)
{
    const bool more = ++place->page < place->most_pages && next_page;
    place->next_page = more ? next_page : 0;
    place->page = more ? place->page : 0;
    place->file += !more;
}

static SgStatus next_frame(SgFed *source, SgArrival *arrival, SgError *error)
{
    State *state = source->state;
    Place *place = &state->place;
    if (place->file == state->listing.count)
        return SG_END;
    const char *path = state->listing.paths[place->file];
    SgImageFacts facts;
    const SgPage page = { .path = path,
                          .place = place->next_page,
                          .index = place->page,
                          .background = state->background,
                          .as_tensor = state->as_tensors };
    const SgStatus status = sg_image_file_read(page, &facts, NULL, error);
    if (!place->page) {
        place->most_pages = facts.most_pages;
        place->has_several_pages = facts.next_page;
    }
    if (status) {
        leave_page(place, facts.next_page);
        return status == SG_ERROR_FILE ? SG_SKIP : status;
    }
    if (facts.passed_over && !place->rewound)
        sg_node_report(source->node, SG_NOTICE_PASSED_OVER, facts.passed_over,
                       "%s: passed over %" PRId64 " picture%s %s; save each as a file of its own",
                       path, facts.passed_over, facts.passed_over == 1 ? "" : "s",
                       facts.passed_over_kind);
    name_frame(place, path);
    arrival->loan.view.shape = facts.shape;
    arrival->loan.name = place->name;
    arrival->cookie[0] = (uint64_t)place->page << 32 | place->file;
    arrival->cookie[1] = pack_place(place->next_page, facts.plain_jpeg_bytes);
    leave_page(place, facts.next_page);
    return SG_OK;
}

static int64_t count_left(SgFed *source, bool last_unused, int64_t most_frames)
{
    const State *state = source->state;
    const int64_t files = (int64_t)(state->listing.count - state->place.file);
    const int64_t ahead = files < most_frames ? files : most_frames;
    const bool last_is_among_them = state->place.page && ahead;
    return ahead + (last_unused && !last_is_among_them);
}

static SgStatus rewind_images(SgFed *source, SgError *error)
{
    (void)error;
    Place *place = &((State *)source->state)->place;
    place->rewound = true;
    place->file = place->next_page = 0;
    place->page = 0;
    return SG_OK;
}

static void mark(SgFed *source)
{
    State *state = source->state;
    state->mark = state->place;
}

static void go_to_mark(SgFed *source)
{
    State *state = source->state;
    state->place = state->mark;
}

static bool is_still(const SgFed *source)
{
    const State *state = source->state;
    return source->params->loop && state->listing.count == 1 && !state->place.has_several_pages;
}

static SgPage page_of(const SgFed *source, const uint64_t cookie[2])
{
    const State *state = source->state;
    const uint64_t length = cookie[1] & PLAIN_JPEG ? (cookie[1] ^ PLAIN_JPEG) >> PLACE_BITS : 0;
    return (SgPage){ .path = state->listing.paths[(uint32_t)cookie[0]],
                     .place = length ? cookie[1] % (UINT64_C(1) << PLACE_BITS) : cookie[1],
                     .plain_jpeg_bytes = length,
                     .index = (int)(cookie[0] >> 32),
                     .background = state->background,
                     .as_tensor = state->as_tensors };
}

const SgFeed sg_feed_images = {
    .takes = takes,
    .state_size = sizeof(State),
    .open = open_images,
    .next = next_frame,
    .rewind = rewind_images,
    .close = close_images,
    .page = page_of,
    .is_still = is_still,
    .mark = mark,
    .go_to_mark = go_to_mark,
    .count_left = count_left,
};
