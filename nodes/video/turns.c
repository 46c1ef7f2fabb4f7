#include "nodes/video/turns.h"

#include <glib.h>
#include <stdbool.h>

enum {
    MOST_INSIDE = 64,
    MOST_GPUS = 16, /* any more share their turns */
    PATIENCE_US = 250000,
};

typedef struct Waiter {
    gint64 came_us;
    bool has_turn;
    GCond got_turn;
} Waiter;

struct SgTurns {
    GMutex lock;
    GQueue waiting; /* the oldest first */
    int inside;
};

SgTurns *sg_turns_of_gpu(int index)
{
    static SgTurns all[MOST_GPUS];
    return &all[index % MOST_GPUS];
}

static gint compare_ages(gconstpointer a, gconstpointer b, gpointer unused)
{
    (void)unused;
    return ((const Waiter *)a)->came_us <= ((const Waiter *)b)->came_us ? -1 : 1;
}

void sg_turns_enter(SgTurns *turns, double behind)
{
    const gint64 now = g_get_monotonic_time();
    Waiter waiter = { .came_us = now - (gint64)(behind * G_USEC_PER_SEC) };
    g_mutex_lock(&turns->lock);
    if (turns->inside >= MOST_INSIDE) {
        g_cond_init(&waiter.got_turn);
        g_queue_insert_sorted(&turns->waiting, &waiter, compare_ages, NULL);
        while (!waiter.has_turn &&
               g_cond_wait_until(&waiter.got_turn, &turns->lock, now + PATIENCE_US))
            continue;
        if (!waiter.has_turn)
            g_queue_remove(&turns->waiting, &waiter);
        g_cond_clear(&waiter.got_turn);
    }
    turns->inside += !waiter.has_turn;
    g_mutex_unlock(&turns->lock);
}

void sg_turns_leave(SgTurns *turns)
{
    g_mutex_lock(&turns->lock);
    Waiter *next = turns->inside > MOST_INSIDE ? NULL : g_queue_pop_head(&turns->waiting);
    if (next) {
        next->has_turn = true;
        g_cond_signal(&next->got_turn);
    } else {
        turns->inside--;
    }
    g_mutex_unlock(&turns->lock);
}
