#include "core/frame/parcel.h"

SgStatus sg_loan_check(SgCheckedLoan *checked, const SgLoan *given, const SgDevices *devices,
                       SgError *error)
{
    const SgLoan *loan = &checked->loan;
    checked->loan = given ? *given : (SgLoan){ 0 };
    SG_TRY(sg_view_check(&loan->view, error));
    SG_TRY(sg_devices_find(devices, loan->view.device, &checked->device, error));
    if (loan->stream && loan->view.device.kind != SG_DEVICE_CUDA)
        return sg_error_set(error, SG_ERROR_USAGE, "only CUDA memory can wait for a stream");

    const SgAllocator host = sg_devices_allocator(devices, SG_HOST);
    checked->pinned = checked->device == SG_HOST && host.pinned;
    size_t row_bytes;
    for (int plane = 0, rows;
         checked->pinned && sg_shape_plane(&loan->view.shape, plane, &row_bytes, &rows); plane++)
        checked->pinned = host.backend->driver->is_pinned(host.backend, loan->view.data[plane]);
    return SG_OK;
}

SgStatus sg_parcel_take(SgParcel *parcel, const SgCheckedLoan *checked, const SgDevices *devices,
                        SgError *error)
{
    const SgLoan *loan = &checked->loan;
    if (loan->stream) {
        SgQueue lenders = { devices->backends[checked->device], loan->stream };
        SG_TRY(lenders.backend->driver->record(&lenders, &parcel->ready[checked->device], false,
                                               error));
    }
    parcel->loan = *loan;
    parcel->device = checked->device;
    parcel->pinned = checked->pinned;
    const char *name = loan->name ? loan->name : "";
    *(char *)mempcpy(parcel->name, name, strnlen(name, sizeof(parcel->name) - 1)) = '\0';
    return SG_OK;
}

void sg_parcel_swap(SgParcel *a, SgParcel *b)
{
    const SgParcel was_a = *a;
    *a = *b;
    *b = was_a;
}

void sg_parcel_return(SgParcel *parcel)
{
    if (parcel->loan.release)
        parcel->loan.release(parcel->loan.opaque);
    parcel->loan = (SgLoan){ 0 };
}

void sg_parcels_release(SgParcel *parcels, int count, const SgDevices *devices)
{
    for (int i = 0; parcels && i < count; i++) {
        sg_parcel_return(&parcels[i]);
        for (int device = 0; device < devices->count; device++)
            if (parcels[i].ready[device])
                devices->backends[device]->driver->event_destroy(devices->backends[device],
                                                                 parcels[i].ready[device]);
    }
}
