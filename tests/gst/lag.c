/* When a decoder skips, in a simulated stream. */
#include <math.h>

#include "nodes/video/lag.h"
#include "tests/support/test.h"

typedef struct Stream {
    double rate, load; /* the decoder takes `load` periods for a frame */
    int between_keys;  /* frames */
    double stall;      /* the network holds frames back for so long, once in ten seconds */
    bool has_frozen_clock;
} Stream;

typedef struct Outcome {
    double decoded;                 /* as a share of all frames */
    double worst_delay, widest_gap; /* in seconds, once the key frames' interval is known */
} Outcome;

static Outcome play(Stream stream)
{
    const int frames = (int)(600 * stream.rate);
    SgLag lag = { 0 };
    Outcome outcome = { 0 };
    double free_at = 0, last_decoded = 0;
    bool is_open = true;
    for (int frame = 0; frame < frames; frame++) {
        const double time = frame / stream.rate,
                     came = fmax(time, floor(time / 10) * 10 + stream.stall);
        const double idle = fmax(came - free_at, 0), takes = stream.load / stream.rate;
        const bool is_key = frame % stream.between_keys == 0;
        free_at += idle;
        is_open = !sg_lag_note_frame(&lag, stream.has_frozen_clock ? 0 : time, idle, is_key) &&
                  (is_open || is_key);
        if (!is_open)
            continue;
        lag.behind += takes;
        free_at += takes;
        outcome.decoded += 1.0 / frames;
        if (time > 60) {
            outcome.worst_delay = fmax(outcome.worst_delay, free_at - came);
            outcome.widest_gap = fmax(outcome.widest_gap, time - last_decoded);
        }
        last_decoded = time;
    }
    return outcome;
}

static void a_decoder_that_keeps_up_skips_nothing_whatever_the_network_does(void **state)
{
    (void)state;
    for (int round = 0; round < 200; round++) {
        const Stream stream = { .rate = random_between(1, 60),
                                .load = random_between(1, 99) / 100.0,
                                .between_keys = random_between(1, 300),
                                .stall = random_between(0, 3) };
        assert_true(play(stream).decoded > 1 - 1e-9);
    }
    assert_true(play((Stream){ 30, 0.4, 30, .has_frozen_clock = true }).decoded > 1 - 1e-9);
}

static void a_slow_decoder_stays_fresh_and_gives_each_key_frame(void **state)
{
    (void)state;
    for (int round = 0; round < 200; round++) {
        const Stream stream = { .rate = random_between(20, 60),
                                .load = random_between(102, 300) / 100.0,
                                .between_keys = round % 4 ? random_between(1, 120) : 1 };
        const double interval = stream.between_keys / stream.rate,
                     takes = stream.load / stream.rate;
        const Outcome outcome = play(stream);
        assert_true(outcome.worst_delay < 0.2 + takes + (interval > 1 ? 0.1 * interval : 0.1));
        assert_true(outcome.widest_gap < interval + takes + 1e-6);
    }
    const Outcome usual = play((Stream){ 30, 1.12, 30 });
    assert_true(usual.worst_delay < 0.2 && usual.decoded * 1.12 > 0.9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_decoder_that_keeps_up_skips_nothing_whatever_the_network_does),
        cmocka_unit_test(a_slow_decoder_stays_fresh_and_gives_each_key_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
