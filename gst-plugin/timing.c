/* The time that a buffer's frame has in the graph. */
#include "gst-plugin/runner.h"

static gboolean ask_if_live(GstElement *element, GstPad *pad, gpointer live)
{
    (void)element;
    g_autoptr(GstQuery) query = gst_query_new_latency();
    if (gst_pad_peer_query(pad, query))
        gst_query_parse_latency(query, live, NULL, NULL);
    return FALSE;
}

static double utc_of(GstElement *element, GstClockTime running_time)
{
    const GstClockTime now = gst_element_get_current_running_time(element);
    const bool known = GST_CLOCK_TIME_IS_VALID(now) && running_time <= now;
    return (double)g_get_real_time() / G_USEC_PER_SEC -
           (known ? (double)(now - running_time) / GST_SECOND : 0);
}

bool sg_runner_time_frame(SgRunner *runner, GstClockTime running_time, GstClockTime duration,
                          SgTiming *timing)
{
    SgTimekeeper *keeper = &runner->timekeeper;
    const bool stamped = GST_CLOCK_TIME_IS_VALID(running_time);
    if (!keeper->started && !stamped)
        return false;
    if (!keeper->started)
        gst_element_foreach_sink_pad(runner->element, ask_if_live, &keeper->live);
    /* The running time starts anywhere, and starts over after a flush. */
    if (stamped &&
        (!keeper->started || (GstClockTimeDiff)running_time + keeper->shift <= keeper->last))
        keeper->shift = keeper->next - (GstClockTimeDiff)running_time;
    keeper->started = true;
    keeper->last = stamped ? (GstClockTimeDiff)running_time + keeper->shift : keeper->next;
    keeper->next = keeper->last + (GstClockTimeDiff)(GST_CLOCK_TIME_IS_VALID(duration) && duration
                                                         ? duration
                                                         : GST_SECOND / 30);
    *timing = (SgTiming){ .time = (double)keeper->last / GST_SECOND,
                          .utc = keeper->live ? utc_of(runner->element, running_time) : 0 };
    return true;
}

void sg_record_set_timing(GstStructure *record, const SgTiming *timing)
{
    gst_structure_set(record, "time", G_TYPE_DOUBLE, timing->time, NULL);
    if (timing->utc <= 0)
        return;
    g_autoptr(GDateTime) second = g_date_time_new_from_unix_utc((gint64)timing->utc);
    g_autofree char *start = g_date_time_format(second, "%FT%T");
    g_autofree char *text =
        g_strdup_printf("%s.%03dZ", start, (int)((gint64)(timing->utc * 1000) % 1000));
    gst_structure_set(record, "utc", G_TYPE_STRING, text, NULL);
}
