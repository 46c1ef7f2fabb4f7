/* Frames of several cameras that share one call of a node, under delays, losses and failures. */
#include <stdlib.h>
#include <unistd.h>

#include "core/run/run.h"
#include "tests/support/graphs.h"

enum {
    MOST_CAMERAS = 12,
    NEVER = -1,
};

typedef struct Camera {
    int frames, silent_from, spoilt_frame;
    uint64_t random;
    atomic_int given, checked;
} Camera;

static struct Site {
    Camera cameras[MOST_CAMERAS];
    int n_cameras, max_batch, model_us;
    atomic_bool model_is_held;
    atomic_int calls_at_once, calls, largest, wrong;
} site;

static const SgPort gray = { .name = "image", .formats = SG_FORMAT_BIT(SG_FORMAT_GRAY8) };
static uint8_t numbers[MOST_CAMERAS] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 };

/* Each node's name ends in the letter of its camera. */
static SgStatus open_node(SgNode *node, SgError *error)
{
    (void)error;
    node->live = node->opens_once = node->never_blocks = true;
    *(int *)node->state = node->name[strlen(node->name) - 1] - 'a';
    return SG_OK;
}

static SgStatus give_frame(SgNode *node, SgArrival *arrival, SgError *error)
{
    (void)error;
    const int number = *(int *)node->state;
    Camera *camera = &site.cameras[number];
    camera->random = camera->random * 6364136223846793005U + 1442695040888963407U;
    usleep((unsigned)(camera->random >> 33) % 400);
    if (camera->given == camera->silent_from)
        return SG_AGAIN;
    if (camera->given == camera->frames)
        return SG_END;
    camera->given++;
    arrival->loan = gray_loan(&numbers[number], 1, 1);
    return SG_OK;
}

static uint8_t answer(int camera, int64_t frame)
{
    return (uint8_t)(frame * MOST_CAMERAS + camera);
}

static SgStatus configure_model(SgSetup *setup)
{
    setup->max_batch = setup->parts > 1 ? site.max_batch : 1;
    return SG_OK;
}

static SgStatus prepare_model(SgPreparation *preparation)
{
    preparation->prepared = &site;
    return SG_OK;
}

static SgStatus run_model(const SgJob *first)
{
    site.wrong += site.calls_at_once++ != 0;
    site.calls++;
    do
        usleep((unsigned)site.model_us);
    while (site.model_is_held);
    int size = 0;
    bool is_spoilt = false;
    for (const SgJob *job = first; job; job = job->next_in_batch, size++) {
        const int camera = job->in[0]->data[0][0];
        is_spoilt |= job->frame == site.cameras[camera].spoilt_frame;
        job->out[0]->data[0][0] = (uint8_t)(answer(camera, job->frame) + is_spoilt);
    }
    site.largest = size > site.largest ? size : site.largest;
    site.calls_at_once--;
    return is_spoilt ? sg_error_set(first->error, SG_ERROR_NODE, "a spoilt frame") : SG_OK;
}

static SgStatus check_result(const SgJob *job)
{
    const int camera = *(int *)job->state;
    site.wrong += job->in[0]->data[0][0] != answer(camera, job->frame) ||
                  job->frame != site.cameras[camera].checked++;
    return SG_OK;
}

static const SgNodeType camera_type = { TEST_SOURCE(&gray, give_frame), .name = "camera",
                                        .state_size = sizeof(int), .open = open_node };
static const SgNodeType model_type = { TEST_FILTER(&gray, &gray, run_model), .name = "model",
                                       .configure = configure_model, .prepare = prepare_model };
static const SgNodeType check_type = { .abi = SG_NODE_ABI,
                                       .flags = SG_NODE_ORDERED,
                                       .name = "check",
                                       .inputs = &gray,
                                       .n_inputs = 1,
                                       .state_size = sizeof(int),
                                       .open = open_node,
                                       .run_cpu = check_result };

static void set_up_site(int cameras, int frames, int max_batch)
{
    site = (struct Site){ .n_cameras = cameras, .max_batch = max_batch, .model_us = 300 };
    for (int i = 0; i < cameras; i++)
        site.cameras[i] = (Camera){
            .frames = frames, .silent_from = NEVER, .spoilt_frame = NEVER, .random = random_next()
        };
}

static void ignore_notice(void *opaque, SgNotice notice, const char *message)
{
    (void)opaque, (void)notice, (void)message;
}

static SgRun *create_site(SgRunParams params)
{
    char yaml[2000] = "nodes:\n";
    for (int c = 'a'; c < 'a' + site.n_cameras; c++)
        snprintf(yaml + strlen(yaml), sizeof(yaml) - strlen(yaml),
                 "  %c: {type: camera}\n  net-%c: {type: model, in: %c}\n"
                 "  out-%c: {type: check, in: net-%c}\n",
                 c, c, c, c, c);
    params.on_notice = ignore_notice;
    return create_run(yaml, TYPES(&camera_type, &model_type, &check_type), params, NULL);
}

static int expected_results(const Camera *camera)
{
    return camera->spoilt_frame != NEVER  ? camera->spoilt_frame
           : camera->silent_from != NEVER ? camera->silent_from
                                          : camera->frames;
}

static void each_camera_gets_its_own_results_whatever_befalls_the_others(void **state)
{
    int largest = 0;
    for (uint64_t round = 0; round < 30; round++) {
        random_restart(round);
        set_up_site(random_between(2, MOST_CAMERAS), 25, random_between(2, 9));
        bool any_is_spoilt = false;
        for (Camera *camera = site.cameras; camera < site.cameras + site.n_cameras; camera++) {
            const int fate = random_between(0, 7), frame = random_between(0, 24);
            camera->silent_from = fate == 0 ? frame : NEVER;
            camera->spoilt_frame = fate == 1 ? frame : NEVER;
            any_is_spoilt |= fate == 1;
        }
        SgRun *run = create_site((SgRunParams){ .device = device_of(state),
                                                .threads = random_between(0, 4),
                                                .in_flight = random_between(1, 4),
                                                .time_steps = round % 3 == 0 });
        OK(sg_run_start(run, &last_error));
        for (Camera *camera = site.cameras; camera < site.cameras + site.n_cameras; camera++)
            while (camera->checked < expected_results(camera) ||
                   camera->given <= camera->spoilt_frame)
                usleep(1000);
        assert_int_equal(sg_run_finish(run, &last_error), any_is_spoilt ? SG_ERROR_NODE : SG_OK);
        sg_run_destroy(&run);
        for (Camera *camera = site.cameras; camera < site.cameras + site.n_cameras; camera++)
            assert_int_equal(camera->checked, expected_results(camera));
        assert_int_equal(site.wrong, 0);
        assert_in_range(site.largest, 1, site.max_batch);
        largest = site.largest > largest ? site.largest : largest;
    }
    assert_in_range(largest, 4, 9);
}

static int count_frames_at_the_model(SgRun *run)
{
    int count = 0;
    sg_executor_lock(run->services.executor);
    for (const SgSlot *slot = run->services.batches.first; slot; slot = slot->batch.next)
        count++;
    sg_executor_unlock(run->services.executor);
    return count;
}

/* One thread is in the model, so the other has brought all the frames there. */
static void waiting_frames_hold_no_thread_and_share_the_next_call(void **state)
{
    set_up_site(MOST_CAMERAS, 1, MOST_CAMERAS);
    site.model_is_held = true;
    SgRun *run = create_site((SgRunParams){ .device = device_of(state), .threads = 2 });
    OK(sg_run_start(run, &last_error));
    while (count_frames_at_the_model(run) < MOST_CAMERAS)
        usleep(1000);
    site.model_is_held = false;
    OK(sg_run_drain(run, SG_FOREVER, &last_error));
    assert_in_range(site.calls, 1, 2);
    int64_t frames = 0;
    for (int size = 1; size <= SG_MAX_BATCH; size++)
        frames += size * run->services.batches.by_size[size];
    assert_int_equal(frames, MOST_CAMERAS);
    assert_int_equal(site.wrong, 0);
    sg_run_destroy(&run);
}

/* The sanitizers see a batch that writes to a frame which has gone. */
static void abandoned_frames_await_their_batch(void **state)
{
    for (uint64_t round = 0; round < 40; round++) {
        random_restart(round);
        set_up_site(random_between(2, MOST_CAMERAS), INT32_MAX, random_between(2, 9));
        site.model_us = 1500;
        SgRun *run = create_site((SgRunParams){ .device = device_of(state) });
        OK(sg_run_start(run, &last_error));
        usleep((unsigned)random_between(0, 15000));
        sg_run_destroy(&run);
        assert_int_equal(site.calls_at_once, 0);
        assert_int_equal(site.wrong, 0);
    }
}

static bool plan_has(int cameras, const char *words)
{
    char *text = NULL;
    size_t length;
    set_up_site(cameras, 1, 8);
    SgRun *run = create_site((SgRunParams){ .device = "sim" });
    FILE *stream = open_memstream(&text, &length);
    OK(sg_run_write_plan(run, SG_PLAN_TEXT, stream, &last_error));
    assert_int_equal(fclose(stream), 0);
    sg_run_destroy(&run);
    const bool has = strstr(text, words);
    free(text);
    return has;
}

static void the_plan_shows_batches_and_one_camera_has_none(void **state)
{
    (void)state;
    assert_true(plan_has(2, "model, in batches of up to 8"));
    assert_false(plan_has(1, "batch"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(each_camera_gets_its_own_results_whatever_befalls_the_others),
        ON_EACH_DEVICE(waiting_frames_hold_no_thread_and_share_the_next_call),
        ON_EACH_DEVICE(abandoned_frames_await_their_batch),
        cmocka_unit_test(the_plan_shows_batches_and_one_camera_has_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
