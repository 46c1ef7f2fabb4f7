#include "nodes/video/nvmm.h"

#include <dlfcn.h>
#include <string.h>

static gpointer load(gpointer unused)
{
    (void)unused;
    void *library = dlopen("libstreamgraph-nvmm.so", RTLD_NOW | RTLD_LOCAL);
    return library ? dlsym(library, "sg_nvmm_find_planes") : NULL;
}

static SgNvmmFunction *library_function(void)
{
    static GOnce once = G_ONCE_INIT;
    const gpointer symbol = g_once(&once, load, NULL);
    SgNvmmFunction *function;
    memcpy(&function, &symbol, sizeof(symbol));
    return function;
}

bool sg_nvmm_is_available(void)
{
    return library_function();
}

bool sg_caps_are_nvmm(const GstCaps *caps)
{
    return gst_caps_get_size(caps) &&
           gst_caps_features_contains(gst_caps_get_features(caps, 0), SG_NVMM_FEATURE);
}

SgStatus sg_nvmm_view(GstBuffer *buffer, const GstVideoInfo *info, const SgNvmmReader *reader,
                      SgView *view, SgError *error)
{
    SgNvmmFunction *find_planes = library_function();
    *view = (SgView){ .shape = sg_shape_from_gst(info), .device = reader->device };
    if (find_planes && reader->device.kind != SG_DEVICE_CPU)
        return find_planes(buffer, reader, view, error);
    return sg_error_set(error, SG_ERROR_DEVICE,
                        "frames in NVMM need a GPU; put nvvidconv ! video/x-raw in front");
}
