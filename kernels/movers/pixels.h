/* Which pixels count as changed. The background takes long to learn a shadow, a lamp or the place
 * that a car has left. Here they come to rest within a second, unless they are being followed. */
#ifndef SG_KERNELS_MOVERS_PIXELS_H
#define SG_KERNELS_MOVERS_PIXELS_H

#include "kernels/movers/movers.h"

enum {
    STIR = 12,        /* a pixel stirs when it changes by more gray levels */
    REST = SG_SECOND, /* and rests when it has not for longer */
};

typedef struct Pixel {
    uint8_t last;    /* its value when it last stirred */
    uint8_t still;   /* 0 in that frame, and then one more than the ticks since */
    uint8_t ground;  /* its value with nothing in front */
    uint8_t settled; /* whether that ground is a change that has come to rest */
} Pixel;

SG_INLINE Pixel first_pixel(uint8_t value)
{
    const Pixel pixel = { value, REST + 1, value, false };
    return pixel;
}

SG_INLINE uint8_t lesser(uint8_t a, uint8_t b)
{
    return a < b ? a : b;
}

SG_INLINE uint8_t apart(uint8_t a, uint8_t b)
{
    return (uint8_t)((a > b ? a : b) - lesser(a, b));
}

/* 255 for true. With these, a vector takes a byte for each pixel, and nothing branches. */
SG_INLINE uint8_t all_if(bool truth)
{
    return (uint8_t)-truth;
}

/* Returns the pixel's contrast if it counts as changed, and otherwise 0. */
SG_INLINE uint8_t watch_pixel(Pixel *pixel, uint8_t value, uint8_t mask, uint8_t held,
                              uint8_t ticks)
{
    const uint8_t differs = all_if(mask), stirs = all_if(apart(value, pixel->last) > STIR);
    pixel->last ^= (pixel->last ^ value) & stirs;
    pixel->still =
        lesser((uint8_t)(pixel->still + ticks + !pixel->still), REST + 1) & (uint8_t)~stirs;
    const uint8_t rests = all_if(pixel->still > REST) & all_if(!held);
    pixel->settled ^= (pixel->settled ^ differs) & rests;

    /* The ground follows slowly, so that it takes in little of an object that the mask misses. */
    const uint8_t most = rests | (uint8_t)((ticks + 1) & ~(differs | pixel->settled));
    const uint8_t step = lesser(apart(value, pixel->ground), most);
    pixel->ground = (uint8_t)(value > pixel->ground ? pixel->ground + step : pixel->ground - step);

    const uint8_t contrast = apart(value, pixel->ground);
    return (uint8_t)((contrast + !contrast) & differs &
                     (~pixel->settled | all_if(contrast > 2 * STIR)));
}

#endif
