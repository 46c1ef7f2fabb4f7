#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "sgrun.h"

enum {
    TICK_MS = 50,
    TICKS_PER_UPDATE = 10,
    ECHO_MS = 1000,
    PATIENCE_MS = 2000,
};

static atomic_llong stop_asked; /* when, in milliseconds, or 0 */
static atomic_int first_signal;

/* A later signal kills a run that cannot stop. One that follows at once is only an echo: timeout(1)
 * signals both its child and its process group, and a closing terminal sends SIGHUP twice. */
static void on_signal(int number)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    const long long now = time.tv_sec * 1000LL + time.tv_nsec / 1000000;
    long long first = 0;
    atomic_compare_exchange_strong(&first_signal, &(int){ 0 }, number);
    if (!atomic_compare_exchange_strong(&stop_asked, &first, now) && now - first >= ECHO_MS) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

int stop_signal(void)
{
    return first_signal;
}

void catch_stop_signals(void)
{
    const struct sigaction stop = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    /* Under nohup, SIGHUP stays ignored. */
    struct sigaction inherited;
    if (!sigaction(SIGHUP, NULL, &inherited) && inherited.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &stop, NULL);
    /* A file that reaches its size limit is then an error like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
}

static SgStats stats_of(SgRun *run)
{
    SgStats stats = { 0 };
    sg_run_read_stats(run, &stats);
    return stats;
}

static void print_figures(SgStats now, SgStats before, int64_t frames_expected)
{
    fprintf(stderr, "sgrun: %" PRId64, now.frames);
    if (frames_expected)
        fprintf(stderr, " of %" PRId64, frames_expected);
    fprintf(stderr, " frame%s in %.2f s", now.frames == 1 && !frames_expected ? "" : "s",
            now.seconds);
    if (now.frames > 1 && now.seconds > before.seconds)
        fprintf(stderr, ", %.1f frames/s",
                (double)(now.frames - before.frames) / (now.seconds - before.seconds));
    if (now.dropped)
        fprintf(stderr, ", %" PRId64 " dropped", now.dropped);
}

SgStatus watch_run(SgRun *run, int64_t frames_expected, SgError *error)
{
    static const char clear_line[] = "\r\033[K";
    const bool terminal = isatty(STDERR_FILENO);
    SgStats shown = { 0 };
    for (int64_t tick = 1; sg_run_drain(run, TICK_MS, NULL) == SG_AGAIN && !stop_asked; tick++) {
        if (!terminal || tick % TICKS_PER_UPDATE)
            continue;
        const SgStats now = stats_of(run);
        fputs(clear_line, stderr);
        print_figures(now, shown, frames_expected);
        /* Records that go to the same terminal then start at the margin. */
        fputc('\r', stderr);
        shown = now;
    }
    sg_run_stop(run);
    if (sg_run_drain(run, PATIENCE_MS, NULL) == SG_AGAIN)
        fputs("sgrun: finishing the frames in flight; a second signal ends the run at once\n",
              stderr);
    const SgStatus status = sg_run_finish(run, error);
    if (terminal)
        fputs(clear_line, stderr);
    if (terminal && !status) {
        print_figures(stats_of(run), (SgStats){ 0 }, 0);
        fputs(stop_asked ? ", then stopped\n" : "\n", stderr);
    }
    return status;
}
