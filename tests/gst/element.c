/* The streamgraph element under GstHarness. GLib warnings are fatal, and the leak tracer gives one.
 */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "tests/gst/harness.h"
#include "tests/support/usage.h"

#define LEVEL_GRAPH(more)                                                                        \
    "nodes: {in: {type: source}, hist: {type: histogram, in: in}, say: {type: sink, in: level, " \
    "path: '-'},"                                                                                \
    " level: {type: host-threshold, in: hist, method: mean}" more "}"

static GstHarness *start(void **state, const char *yaml, const char *caps)
{
    g_autoptr(GstElement) element = make_element("streamgraph", state, yaml);
    GstHarness *harness = gst_harness_new_with_element(element, "sink", "src");
    gst_harness_set_src_caps_str(harness, caps);
    return harness;
}

/* Messages on the bus hold the element. */
static void finish(GstHarness *harness)
{
    g_autoptr(GstElement) element = gst_object_ref(harness->element);
    gst_harness_teardown(harness);
    gst_bus_set_flushing(GST_ELEMENT_BUS(element), TRUE);
}

static void push(GstHarness *harness, int index, uint8_t value)
{
    assert_int_equal(gst_harness_push(harness, flat_frame(harness, index, value)), GST_FLOW_OK);
}

static void expect(GstHarness *harness, int index, uint8_t value)
{
    g_autoptr(GstBuffer) buffer = gst_harness_pull(harness);
    assert_non_null(buffer);
    assert_int_equal(GST_BUFFER_PTS(buffer), index * FRAME_TIME);
    assert_int_equal(GST_BUFFER_DURATION(buffer), FRAME_TIME);
    assert_int_equal(first_byte(buffer), value);
}

static void the_metas_stride_wins_and_other_metas_survive(void **state)
{
    GstHarness *harness = start(state, GRAY_GRAPH, GRAY_CAPS(5, 3));
    uint8_t padded[3 + 3 * 13], result[3 * 8];
    random_fill(padded, sizeof(padded));
    GstBuffer *buffer = gst_buffer_new_memdup(padded, sizeof(padded));
    gst_buffer_add_video_meta_full(buffer, 0, GST_VIDEO_FORMAT_GRAY8, 5, 3, 1, (gsize[4]){ 3 },
                                   (gint[4]){ 13 });
    gst_buffer_add_video_region_of_interest_meta(buffer, "face", 1, 1, 2, 2);
    g_autoptr(GstBuffer) out = gst_harness_push_and_pull(harness, buffer);
    assert_int_equal(gst_buffer_extract(out, 0, result, sizeof(result)), sizeof(result));
    for (int y = 0; y < 3; y++)
        assert_memory_equal(&result[8 * y], &padded[3 + 13 * y], 5);
    assert_int_equal(gst_buffer_get_video_region_of_interest_meta(out)->w, 2);
    assert_int_equal(gst_buffer_get_video_meta(out)->stride[0], 8);
    finish(harness);
}

static void caps_and_range_change_with_frames_in_flight(void **state)
{
    GstHarness *harness =
        start(state, GRAY_GRAPH, "video/x-raw,format=I420,width=404,height=9,framerate=25/1");
    for (int frame = 0; frame < 20; frame++) {
        if (frame == 10)
            gst_harness_set_src_caps_str(
                harness,
                "video/x-raw,format=NV12,width=33,height=7,framerate=25/1,colorimetry=1:4:0:0");
        push(harness, frame, 235);
    }
    for (int frame = 0; frame < 20; frame++)
        expect(harness, frame, frame < 10 ? 255 : 235);
    GstVideoInfo info;
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(harness->sinkpad);
    assert_true(gst_video_info_from_caps(&info, caps) && info.width == 33 && info.fps_n == 25);
    finish(harness);
}

static void restart(GstHarness *harness, const char *caps)
{
    assert_int_equal(gst_element_set_state(harness->element, GST_STATE_READY),
                     GST_STATE_CHANGE_SUCCESS);
    while (gst_harness_buffers_in_queue(harness))
        gst_buffer_unref(gst_harness_pull(harness));
    gst_harness_play(harness);
    assert_true(gst_harness_push_event(harness, gst_event_new_stream_start("again")));
    gst_harness_set_src_caps_str(harness, caps);
}

static void eos_waits_and_a_flush_or_restart_begins_afresh(void **state)
{
    GstHarness *harness = start(state, GRAY_GRAPH, GRAY_CAPS(640, 480));
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    for (int round = 0; round < 6; round++) {
        for (int frame = 0; frame < 12; frame++)
            push(harness, frame, (uint8_t)(round + frame));
        if (round % 2 == 0) {
            assert_true(gst_harness_push_event(harness, gst_event_new_eos()));
            assert_int_equal(gst_harness_buffers_in_queue(harness), 12);
            for (int frame = 0; frame < 12; frame++)
                expect(harness, frame, (uint8_t)(round + frame));
        }
        assert_true(gst_harness_push_event(harness, gst_event_new_flush_start()));
        assert_true(gst_harness_push_event(harness, gst_event_new_flush_stop(TRUE)));
        if (round >= 3)
            restart(harness, GRAY_CAPS(640, 480));
        assert_true(gst_harness_push_event(harness, gst_event_new_segment(&segment)));
        while (gst_harness_buffers_in_queue(harness))
            gst_buffer_unref(gst_harness_pull(harness));
    }
    push(harness, 0, 1);
    finish(harness);
}

static void late_frames_are_dropped(void **state)
{
    GstHarness *harness = start(state, GRAY_GRAPH, GRAY_CAPS(8, 8));
    gst_harness_push_upstream_event(
        harness, gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, 2 * FRAME_TIME, 0));
    for (int frame = 1; frame <= 3; frame++)
        push(harness, frame, (uint8_t)frame);
    g_autoptr(GstBuffer) out = gst_harness_pull(harness);
    assert_true(first_byte(out) == 3 && GST_BUFFER_IS_DISCONT(out));
    gst_message_unref(pop_message(harness->element, GST_MESSAGE_QOS));
    g_object_set(harness->element, "qos", FALSE, NULL);
    push(harness, 1, 9);
    expect(harness, 1, 9);
    finish(harness);
}

static void latency_covers_the_work_and_no_frame_waits_for_the_next(void **state)
{
    GstHarness *harness = start(state, GRAY_GRAPH, GRAY_CAPS(8, 8));
    gst_harness_set_upstream_latency(harness, 5 * GST_MSECOND);
    assert_int_equal(gst_harness_query_latency(harness), 5 * GST_MSECOND + FRAME_TIME);
    push(harness, 0, 7);
    expect(harness, 0, 7);
    finish(harness);

    /* No graph is done in this frame time, so the measured figure takes over. */
    harness = start(state, GRAY_GRAPH,
                    "video/x-raw,format=GRAY8,width=640,height=480,framerate=1000000/1");
    assert_int_equal(gst_harness_query_latency(harness), GST_USECOND);
    for (int frame = 0; frame < 40; frame++) {
        push(harness, frame, 7);
        expect(harness, frame, 7);
    }
    gst_message_unref(pop_message(harness->element, GST_MESSAGE_LATENCY));
    assert_true(gst_harness_query_latency(harness) > GST_USECOND);
    finish(harness);
}

static void a_param_changes_while_playing(void **state)
{
    GstHarness *harness = start(state,
                                "nodes: {in: {type: source}, cut: {type: binarize, in: in, level: "
                                "50}, out: {type: sink, in: cut}}",
                                GRAY_CAPS(8, 8));
    GstChildProxy *proxy = GST_CHILD_PROXY(harness->element);
    push(harness, 0, 100);
    gst_child_proxy_set(proxy, "cut::level", 150, NULL);
    push(harness, 1, 100);
    gst_child_proxy_set(proxy, "cut::level", 300, "cut::invert", TRUE, NULL);
    push(harness, 2, 100);
    expect(harness, 0, 255);
    expect(harness, 1, 0);
    expect(harness, 2, 255);
    int level;
    gst_child_proxy_get(proxy, "cut::level", &level, NULL);
    assert_int_equal(level, 150);
    gst_message_unref(pop_message(harness->element, GST_MESSAGE_WARNING));
    finish(harness);
}

static void records_travel_as_meta_and_messages(void **state)
{
    const char *const graphs[] = { LEVEL_GRAPH(""), LEVEL_GRAPH(", out: {type: sink, in: in}") };
    for (size_t i = 0; i < COUNT(graphs); i++) {
        GstHarness *harness = start(state, graphs[i], GRAY_CAPS(8, 8));
        g_object_set(harness->element, "post-messages", TRUE, NULL);
        g_autoptr(GstBuffer) out = gst_harness_push_and_pull(harness, flat_frame(harness, 3, 42));
        g_autoptr(GstMessage) message = pop_message(harness->element, GST_MESSAGE_ELEMENT);
        g_autoptr(GstStructure) record = NULL;
        int level = 0;
        GstClockTime time = 0;
        gst_structure_get(
            gst_custom_meta_get_structure(gst_buffer_get_custom_meta(out, "GstStreamgraphMeta")),
            "say", GST_TYPE_STRUCTURE, &record, NULL);
        assert_true(gst_structure_is_equal(record, gst_message_get_structure(message)));
        gst_structure_get(record, "value", G_TYPE_INT, &level, "timestamp", G_TYPE_UINT64, &time,
                          NULL);
        assert_true(level == 42 && time == 3 * FRAME_TIME && first_byte(out) == 42);
        finish(harness);
    }
}

#define REGION_GRAPH(more)                                               \
    "nodes: {in: {type: source}, cut: {type: crop, in: in, x: 4, y: 2}," \
    " found: {type: blobs, in: cut}, tracks: {type: track, in: found},"  \
    " parts: {type: sink, in: tracks, path: '-'}" more "}"

static void boxes_become_regions_of_the_outgoing_frame(void **state)
{
    const char *const graphs[] = {
        REGION_GRAPH(""),
        REGION_GRAPH(", big: {type: resize, in: in, width: 32}, out: {type: sink, in: big}"),
    };
    for (guint scale = 1; scale <= 2; scale++) {
        GstHarness *harness = start(state, graphs[scale - 1], GRAY_CAPS(16, 8));
        GstBuffer *in = flat_frame(harness, 0, 0);
        gst_buffer_memset(in, 3 * 16 + 6, 255, 5);
        g_autoptr(GstBuffer) out = gst_harness_push_and_pull(harness, in);
        assert_int_equal(gst_buffer_get_n_meta(out, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), 1);
        GstVideoRegionOfInterestMeta *region = gst_buffer_get_video_region_of_interest_meta(out);
        assert_true(region->x == 6 * scale && region->y == 3 * scale && region->w == 5 * scale &&
                    region->h == scale && region->id == 1);
        assert_string_equal(g_quark_to_string(region->roi_type), "parts");
        int area = 0;
        gst_structure_get_int(gst_video_region_of_interest_meta_get_param(region, "streamgraph"),
                              "area", &area);
        assert_int_equal(area, 5);
        finish(harness);
    }
}

static void the_offered_pool_needs_no_copy(void **state)
{
    GstHarness *harness = start(state, GRAY_GRAPH, GRAY_CAPS(64, 64));
    g_autoptr(GstBuffer) outlives = gst_harness_create_buffer(harness, (gsize)64 * 64);
    gst_buffer_unref(
        gst_harness_push_and_pull(harness, gst_harness_create_buffer(harness, (gsize)64 * 64)));
    g_autoptr(GstStructure) stats = NULL;
    gint64 copies = -1;
    g_object_get(harness->element, "stats", &stats, NULL);
    assert_true(gst_structure_get_int64(stats, "input-host-copies", &copies) && copies == 0);
    assert_non_null(outlives->pool);
    finish(harness);
}

static void caps_come_from_the_graph(void **state)
{
    GstHarness *harness = start(state,
                                "nodes: {in: {type: source}, out: {type: sink, in: n}, n: {type: "
                                "normal-map, in: in, fx: 9, fy: 9, cx: 0, cy: 0}}",
                                "video/x-raw,format=GRAY16_LE,width=5,height=5,framerate=25/1");
    g_autoptr(GstCaps) taken = gst_pad_peer_query_caps(harness->srcpad, NULL);
    assert_int_equal(gst_caps_get_size(taken), 1);
    assert_string_equal(gst_structure_get_string(gst_caps_get_structure(taken, 0), "format"),
                        "GRAY16_LE");
    g_autoptr(GstBuffer) out = gst_harness_push_and_pull(harness, flat_frame(harness, 0, 3));
    assert_int_equal(gst_buffer_memcmp(out, 0, (uint8_t[]){ 128, 128, 255 }, 3), 0);
    finish(harness);
}

/* Every other cycle stops with frames in flight, and every tenth has a new element. */
static void starting_and_stopping_leaks_nothing(void **state)
{
    const char *device = device_of(state);
    const int cycles = strcmp(device, "cuda") ? 1000 : soak_length(100, 1000);
    Usage warm = { 0 };
    for (int cycle = 0; cycle < cycles;) {
        if (cycle == cycles / 5)
            warm = usage_on(device);
        GstHarness *harness = start(state, GRAY_GRAPH, GRAY_CAPS(64, 48));
        for (const int end = cycle + 10; cycle < end; cycle++) {
            push(harness, 0, (uint8_t)cycle);
            g_autoptr(GstBuffer) out = gst_harness_pull(harness);
            assert_int_equal(first_byte(out), (uint8_t)cycle);
            for (int frame = 1; frame < 4 && cycle % 2; frame++)
                push(harness, frame, 0);
            restart(harness, GRAY_CAPS(64, 48));
        }
        finish(harness);
    }
    assert_flat(warm, usage_on(device), 200000);
}

int main(int argc, char **argv)
{
    g_autofree char *folder = g_path_get_dirname(argv[0]);
    g_autofree char *plugins = g_build_filename(folder, "..", "gst-plugin", NULL);
    g_autofree char *registry = g_build_filename(folder, "registry.bin", NULL);
    g_setenv("GST_PLUGIN_PATH", plugins, TRUE);
    g_setenv("GST_REGISTRY", registry, TRUE);
    g_setenv("GST_TRACERS", "leaks", TRUE);
#ifdef __SANITIZE_ADDRESS__
    /* GStreamer never frees the tracer's factory. */
    __lsan_disable();
    gst_init(&argc, &argv);
    __lsan_enable();
#else
    gst_init(&argc, &argv);
#endif
    g_log_set_always_fatal(G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(the_metas_stride_wins_and_other_metas_survive),
        ON_EACH_DEVICE(caps_and_range_change_with_frames_in_flight),
        ON_EACH_DEVICE(eos_waits_and_a_flush_or_restart_begins_afresh),
        ON_EACH_DEVICE(late_frames_are_dropped),
        ON_EACH_DEVICE(latency_covers_the_work_and_no_frame_waits_for_the_next),
        ON_EACH_DEVICE(a_param_changes_while_playing),
        ON_EACH_DEVICE(records_travel_as_meta_and_messages),
        ON_EACH_DEVICE(boxes_become_regions_of_the_outgoing_frame),
        ON_EACH_DEVICE(the_offered_pool_needs_no_copy),
        ON_EACH_DEVICE(caps_come_from_the_graph),
        ON_EACH_DEVICE(mux_pairs_frames_by_time),
        ON_EACH_DEVICE(mux_needs_no_durations),
        ON_EACH_DEVICE(a_held_frame_is_a_gap),
        ON_EACH_DEVICE(a_held_frame_is_a_gap_in_the_mux),
        ON_EACH_DEVICE(a_seek_may_interrupt_a_change_of_caps),
        ON_EACH_DEVICE(a_seek_may_interrupt_a_change_of_caps_in_the_mux),
        ON_EACH_DEVICE(a_flush_may_interrupt_negotiation),
        ON_EACH_DEVICE(an_error_that_the_program_drops_keeps_the_earlier_file),
        ON_EACH_DEVICE(an_error_that_the_program_stops_at_keeps_the_earlier_file),
        ON_EACH_DEVICE(starting_and_stopping_leaks_nothing),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    forget_context();
    gst_deinit();
    return failed;
}
