#include "nodes/video/video.h"

static const SgVideoModule table = {
    .open_reader = sg_video_reader_open,
    .liveness = sg_video_reader_liveness,
    .read = sg_video_reader_read,
    .close_reader = sg_video_reader_close,
    .open_writer = sg_video_writer_open,
    .write = sg_video_writer_write,
    .close_writer = sg_video_writer_close,
    .open_recorder = sg_recorder_open,
    .record = sg_recorder_write,
    .lull_recorder = sg_recorder_lull,
    .finish_recording = sg_recorder_finish,
    .free_recorder = sg_recorder_free,
};

SG_MODULE(table);
