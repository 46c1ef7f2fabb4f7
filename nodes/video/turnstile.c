#include "nodes/video/turnstile.h"

#include <glib.h>
#include <stdbool.h>

enum {
    MOST_INSIDE = 64,
    MOST_GPUS = 16, /* any more share one */
    PATIENCE_US = 250000,
};

typedef struct Waiter {
    gint64 came_us;
    bool has_turn;
    GCond got_turn;
} Waiter;

struct SgTurnstile {
    GMutex lock;
    GQueue waiting; /* the oldest first */
    int inside;
};

SgTurnstile *sg_turnstile_of_gpu(int index)
{
    static SgTurnstile all[MOST_GPUS];
    return &all[index % MOST_GPUS];
}

static gint compare_ages(gconstpointer a, gconstpointer b, gpointer unused)
{
    (void)unused;
    return ((const Waiter *)a)->came_us <= ((const Waiter *)b)->came_us ? -1 : 1;
}

void sg_turnstile_enter(SgTurnstile *turnstile, double behind)
{
    const gint64 now = g_get_monotonic_time();
    Waiter waiter = { .came_us = now - (gint64)(behind * G_USEC_PER_SEC) };
    g_mutex_lock(&turnstile->lock);
    if (turnstile->inside >= MOST_INSIDE) {
        g_cond_init(&waiter.got_turn);
        g_queue_insert_sorted(&turnstile->waiting, &waiter, compare_ages, NULL);
        while (!waiter.has_turn &&
               g_cond_wait_until(&waiter.got_turn, &turnstile->lock, now + PATIENCE_US))
            continue;
        if (!waiter.has_turn)
            g_queue_remove(&turnstile->waiting, &waiter);
        g_cond_clear(&waiter.got_turn);
    }
    turnstile->inside += !waiter.has_turn;
    g_mutex_unlock(&turnstile->lock);
}

void sg_turnstile_leave(SgTurnstile *turnstile)
{
    g_mutex_lock(&turnstile->lock);
    Waiter *next = turnstile->inside > MOST_INSIDE ? NULL : g_queue_pop_head(&turnstile->waiting);
    if (next) {
        next->has_turn = true;
        g_cond_signal(&next->got_turn);
    } else {
        turnstile->inside--;
    }
    g_mutex_unlock(&turnstile->lock);
}
