/* Pairs the members of two sets so that the pairs' gains add up to the most. */
#ifndef SG_TRACKING_ASSIGNMENT_H
#define SG_TRACKING_ASSIGNMENT_H

#include <stdbool.h>

enum {
    SG_UNPAIRED = -1,
    SG_MOST_CHOICES = 300, /* of a left member; the time grows with their cube */
};

/* A member of either set. Only `partner`, an index into the other set, outlasts the call. */
typedef struct SgMember {
    int partner;
    int reached_from, next_reached;
    bool visited;
    double price, distance;
} SgMember;

typedef struct SgChoice {
    int right;
    double gain; /* above 0 */
} SgChoice;

/* Lists the right members that `left` can be paired with. Returns their number, or -1 if they are
 * too many. */
typedef int SgChoicesFunction(const void *context, int left, SgChoice choices[SG_MOST_CHOICES]);

/* Gives up, and returns false, at a left member with too many choices. */
bool sg_assign(SgMember *lefts, int n_lefts, SgMember *rights, int n_rights,
               SgChoicesFunction *list_choices, const void *context);

#endif
