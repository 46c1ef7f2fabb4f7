/* A parcel is what the run holds of one frame at one source, or of the memory lent for one result:
 * the loan, and what is known about it. Parcels are swapped and never copied, since each owns its
 * events. */
#ifndef SG_CORE_PARCEL_H
#define SG_CORE_PARCEL_H

#include "core/device/set.h"
#include "core/plan/plan.h"

enum {
    SG_NAME_BYTES = 280
};

/* Where a frame stands in its source's stream. */
typedef struct SgStamp {
    int64_t number, arrived_ns;
    int64_t waited_ns; /* in the source, before it arrived */
    double frame_rate;
    bool has_time;
    double time, utc;
    int64_t breaks; /* see SgJob */
} SgStamp;

/* A loan that has been checked. It has no data if the source's own step will make the frame. */
typedef struct SgCheckedLoan {
    SgLoan loan;
    int device;
    bool pinned;
} SgCheckedLoan;

typedef struct SgParcel {
    SgLoan loan;
    int device;
    bool pinned;
    SgStamp stamp;
    uint64_t cookie[2];
    bool has_stream;
    int64_t place_in_stream;
    char name[SG_NAME_BYTES];
    SgEvent *ready[SG_MAX_DEVICES]; /* passed once the lender's stream has written the memory */
} SgParcel;

SgStatus sg_loan_check(SgCheckedLoan *checked, const SgLoan *loan, const SgDevices *devices,
                       SgError *error);

/* Puts a loan into an empty parcel. On failure the parcel stays empty, and the loan its owner's. */
SgStatus sg_parcel_take(SgParcel *parcel, const SgCheckedLoan *checked, const SgDevices *devices,
                        SgError *error);

static inline bool sg_parcel_is_lent(const SgParcel *parcel)
{
    return parcel->loan.view.data[0];
}

/* What the planner needs to know about it. */
static inline SgInput sg_parcel_input(const SgParcel *parcel)
{
    return (SgInput){ parcel->loan.view.shape, parcel->device, sg_parcel_is_lent(parcel),
                      parcel->pinned, parcel->has_stream };
}

void sg_parcel_swap(SgParcel *a, SgParcel *b);

/* Gives the loan back, which calls its owner. The caller does not hold the executor's lock. */
void sg_parcel_return(SgParcel *parcel);

/* Gives the loans back and destroys the events. `parcels` may be NULL. */
void sg_parcels_release(SgParcel *parcels, int count, const SgDevices *devices);

#endif
