/* Several threads call the whole API of two runs at once, in a seeded order. ThreadSanitizer looks
 * for races, and this checks that each result is right, comes once, and each loan goes back. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "tests/support/graphs.h"
#include "tests/support/usage.h"

enum {
    ROUNDS = 12,
    THREADS = 4,
    CALLS = 300,
    WIDTH = 16,
    MOST_FRAMES = THREADS * CALLS,
};

/* Whatever the params are, "out" is the flat input again. The rest gives every kind of step. */
static const char graph[] =
    "nodes: {in: {type: source}, drawn: {type: source, width: 8, height: 8, loop: true},"
    " gray: {type: blur-gray, in: in}, part: {type: crop, in: gray, width: 8},"
    " out: {type: sink, in: part}, hist: {type: histogram, in: gray},"
    " level: {type: host-threshold, in: hist}, past: {type: delay, in: gray},"
    " mask: {type: binarize, in: {image: past, threshold: level}}, drop: {type: sink, in: mask}}";

typedef struct Subject {
    SgRun *run;
    atomic_int pushed, pulled, loans_out;
    atomic_bool frame_seen[MOST_FRAMES];
} Subject;

typedef struct Caller {
    pthread_t thread;
    unsigned seed;
    bool may_end;
    Subject *subjects;
    FILE *nowhere;
    SgError error;
    const char *flaw;
} Caller;

static int pick(Caller *caller, int count)
{
    return rand_r(&caller->seed) % count;
}

static void expect(Caller *caller, bool holds, const char *flaw)
{
    caller->flaw = caller->flaw || holds ? caller->flaw : flaw;
}

typedef struct Frame {
    Subject *subject;
    uint8_t pixels[2 * WIDTH];
} Frame;

static void free_frame(void *opaque)
{
    ((Frame *)opaque)->subject->loans_out--;
    free(opaque);
}

static SgLoan lend_frame(Subject *subject, uint8_t value, int width)
{
    Frame *frame = malloc(sizeof(*frame));
    frame->subject = subject;
    subject->loans_out++;
    SgLoan loan = gray_loan(memset(frame->pixels, value, sizeof(frame->pixels)), width, 1);
    loan.release = free_frame;
    loan.opaque = frame;
    return loan;
}

/* The frame's time repeats its value, so that a result says what it should hold. */
static SgStatus push(Caller *caller, Subject *subject)
{
    const uint8_t value = (uint8_t)pick(caller, 256);
    const SgLoan loan = lend_frame(subject, value, pick(caller, 8) ? WIDTH : 2 * WIDTH);
    const SgStatus status =
        sg_run_push_timed(subject->run, "in", &loan, &(SgTiming){ sizeof(SgTiming), value },
                          pick(caller, 2), &caller->error);
    if (status)
        free_frame(loan.opaque);
    subject->pushed += !status;
    return status;
}

static SgStatus pull(Caller *caller, Subject *subject)
{
    SgBuffer *buffer;
    SgView view;
    SgTiming timing = { 0 };
    int64_t frame;
    SG_TRY(sg_run_pull(subject->run, "out", &buffer, &frame, pick(caller, 2), &caller->error));
    SG_TRY(sg_buffer_view_host(buffer, &view, &caller->error));
    expect(caller, sg_buffer_timing(buffer, &timing) && view.data[0][7] == timing.time,
           "a result has another frame's bytes");
    expect(caller, !atomic_exchange(&subject->frame_seen[frame], true), "a frame came twice");
    subject->pulled++;
    sg_buffer_unref(&buffer);
    return SG_OK;
}

static SgStatus lend(Caller *caller, Subject *subject)
{
    const SgLoan loan = lend_frame(subject, 0, 8);
    const SgStatus status = sg_run_lend(subject->run, "out", &loan, &caller->error);
    if (status)
        free_frame(loan.opaque);
    return status;
}

static SgStatus set(Caller *caller, Subject *subject)
{
    static const char *const changes[][2] = { { "gray.size", "1" },      { "gray.size", "5" },
                                              { "part.x", "0" },         { "part.x", "8" },
                                              { "mask.invert", "true" }, { "level.offset", "9" } };
    const char *const *change = changes[pick(caller, COUNT(changes))];
    return sg_run_set(subject->run, change[0], change[1], &caller->error);
}

static SgStatus look(Caller *caller, Subject *subject)
{
    const SgShape shape = { SG_FORMAT_GRAY8, WIDTH, 3 };
    SgShape result;
    SgBuffer *buffer;
    SG_TRY(sg_run_infer(subject->run, BOUND("in"), &shape, 1, "out", &result, &caller->error));
    expect(caller, result.width == 8 && result.height == 3, "a shape was inferred wrongly");
    SG_TRY(sg_run_allocate(subject->run, &shape, sg_run_device(subject->run, NULL), &buffer,
                           &caller->error));
    sg_buffer_unref(&buffer);
    SG_TRY(sg_run_claim_file(subject->run, "/proc/self/exe", SG_FILE_READ, &caller->error));
    SG_TRY(sg_run_write_stats(subject->run, caller->nowhere, &caller->error));
    return !subject->pulled ? SG_OK
                            : sg_run_write_plan(subject->run, (SgPlanFormat)pick(caller, 3),
                                                caller->nowhere, &caller->error);
}

static SgStatus interrupt(Caller *caller, Subject *subject)
{
    const int choice = pick(caller, caller->may_end ? 12 : 9);
    if (choice < 3)
        sg_run_forget(subject->run);
    else if (choice < 9)
        return sg_run_drain(subject->run, pick(caller, 2), &caller->error);
    else if (choice < 10)
        sg_run_stop(subject->run);
    else
        return sg_run_finish(subject->run, &caller->error);
    return SG_OK;
}

static void *make_calls(void *argument)
{
    static SgStatus (*const calls[])(Caller *, Subject *) = { push, push, push,     push,
                                                              pull, pull, pull,     lend,
                                                              set,  look, interrupt };
    Caller *caller = argument;
    for (int i = 0; i < CALLS && !caller->flaw; i++) {
        caller->may_end = i > CALLS * 3 / 4;
        const SgStatus status =
            calls[pick(caller, COUNT(calls))](caller, &caller->subjects[pick(caller, 2)]);
        expect(caller, status >= 0, caller->error.message);
    }
    return NULL;
}

static void start_subject(Subject *subject, SgRunParams params)
{
    const bool reads_a_source = random_between(0, 1);
    char yaml[sizeof(graph)];
    memcpy(yaml, graph, sizeof(graph));
    if (!reads_a_source)
        memset(strstr(yaml, "drawn"), ' ',
               (size_t)(strstr(graph, " gray") - strstr(graph, "drawn")));
    params.in_flight = random_between(1, 4);
    params.time_steps = random_between(0, 1);
    *subject = (Subject){ .run = create_run(yaml, NULL, params, BOUND("out")) };
    const SgBindParams bind = { .drop_oldest = random_between(0, 1) };
    OK(sg_run_bind(subject->run, "in", &bind, &last_error));
    assert_int_equal(sg_run_infer(subject->run, NULL, NULL, 0, NULL, NULL, NULL), SG_ERROR_USAGE);
    OK(sg_run_start(subject->run, &last_error));
}

static void finish_subject(Subject *subject, Caller *caller)
{
    OK(sg_run_finish(subject->run, &last_error));
    while (pull(caller, subject) == SG_OK)
        continue;
    const SgStats stats = stats_of(subject->run);
    assert_true(subject->pulled > 0);
    assert_int_equal(stats.frames, subject->pulled);
    assert_int_equal(stats.frames + stats.dropped, subject->pushed);
    sg_run_destroy(&subject->run);
    assert_int_equal(subject->loans_out, 0);
}

static void any_thread_may_call_anything(void **state)
{
    static Subject subjects[2];
    static Caller callers[THREADS];
    const char *device = device_of(state);
    FILE *nowhere = fopen("/dev/null", "we");
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t seed = random_restart((uint64_t)round * 1000);
        SgExecutor *shared = NULL;
        if (round % 2)
            OK(sg_executor_create(&shared, random_between(1, 3), &last_error));
        for (int i = 0; i < 2; i++)
            start_subject(&subjects[i],
                          (SgRunParams){ .device = device, .threads = 2, .executor = shared });
        sg_executor_destroy(&shared);
        for (Caller *caller = callers; caller < callers + THREADS; caller++) {
            *caller = (Caller){ .seed = random_next(), .subjects = subjects, .nowhere = nowhere };
            assert_int_equal(pthread_create(&caller->thread, NULL, make_calls, caller), 0);
        }
        for (int i = 0; i < THREADS; i++)
            pthread_join(callers[i].thread, NULL);
        for (int i = 0; i < THREADS; i++)
            if (callers[i].flaw)
                fail_msg("seed %" PRIu64 ": %s", seed, callers[i].flaw);
        for (int i = 0; i < 2; i++)
            finish_subject(&subjects[i], callers);
        assert_null(callers->flaw);
    }
    fclose(nowhere);
}

typedef struct Meddler {
    SgRun *run;
    FILE *nowhere;
    atomic_bool has_begun, run_is_closed;
} Meddler;

static void *meddle(void *argument)
{
    Meddler *meddler = argument;
    for (int i = 0; !meddler->run_is_closed; i++) {
        sg_run_forget(meddler->run);
        sg_run_drain(meddler->run, 0, NULL);
        sg_run_set(meddler->run, "gray.size", i % 2 ? "3" : "5", NULL);
        if (i % 8 == 0)
            sg_run_write_stats(meddler->run, meddler->nowhere, NULL);
        meddler->has_begun = true;
    }
    return NULL;
}

static void *stop_again_and_again(void *argument)
{
    Meddler *meddler = argument;
    while (!meddler->run_is_closed)
        sg_run_stop(meddler->run);
    return NULL;
}

/* Closing is over in microseconds, so calls at random seldom meet it. */
static void calls_may_go_on_while_a_run_closes(void **state)
{
    (void)state;
    static const char batch[] =
        "nodes: {in: {type: source, width: 8, height: 8, frames: 2000000000},"
        " gray: {type: blur-gray, in: in}, out: {type: sink, in: gray}}";
    /* Each of two parts is closed by its own reader. */
    static const char cameras[] =
        "nodes: {in: {type: source, width: 8, height: 8, fps: 1000, loop: true},"
        " gray: {type: blur-gray, in: in}, out: {type: sink, in: gray},"
        " other: {type: source, width: 8, height: 8, fps: 1000, loop: true},"
        " drop: {type: sink, in: other}}";
    FILE *nowhere = fopen("/dev/null", "we");
    for (int round = 0; round < 100; round++) {
        const SgRunParams params = { .device = "cpu", .threads = 1 };
        const bool is_batch = round % 2;
        Meddler meddler = { .run = start_run(is_batch ? batch : cameras, params, NULL),
                            .nowhere = nowhere };
        pthread_t threads[2];
        assert_int_equal(pthread_create(&threads[0], NULL, meddle, &meddler), 0);
        while (!meddler.has_begun)
            sched_yield();
        assert_int_equal(pthread_create(&threads[1], NULL, stop_again_and_again, &meddler), 0);
        const SgStatus status = sg_run_finish(meddler.run, &last_error);
        meddler.run_is_closed = true;
        for (size_t i = 0; i < COUNT(threads); i++)
            pthread_join(threads[i], NULL);
        OK(status);
        assert_int_equal(stats_of(meddler.run).cut_short, is_batch);
        sg_run_destroy(&meddler.run);
    }
    fclose(nowhere);
}

static void runs_that_share_an_executor_add_no_threads(void **state)
{
    (void)state;
    SgExecutor *executor;
    SgRun *runs[6];
    OK(sg_executor_create(&executor, 2, &last_error));
    const int threads = count_entries("/proc/self/task");
    for (size_t i = 0; i < COUNT(runs); i++)
        runs[i] =
            start_run(CHAIN("type: fail, at: 1"),
                      (SgRunParams){ .device = "cpu", .executor = executor }, BOUND("in", "out"));
    sg_executor_destroy(&executor);
    assert_true(count_entries("/proc/self/task") <= threads);
    /* Each run fails and goes in turn, and leaves the others as they were. */
    for (size_t i = 0; i < COUNT(runs); i++) {
        uint8_t pixel = (uint8_t)i, result;
        OK(push_row(runs[i], "in", &pixel, 1));
        OK(push_row(runs[i], "in", &pixel, 1));
        pull_gray(runs[i], "out", &result);
        assert_int_equal(result, i);
        assert_int_equal(sg_run_finish(runs[i], &last_error), SG_ERROR_NODE);
        sg_run_destroy(&runs[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_that_share_an_executor_add_no_threads),
        cmocka_unit_test(calls_may_go_on_while_a_run_closes),
        ON_EACH_DEVICE(any_thread_may_call_anything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
