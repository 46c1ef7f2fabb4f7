#ifndef SG_SUPPORT_UTF8_H
#define SG_SUPPORT_UTF8_H

#include <string.h>

#include <streamgraph/data.h>

/* The length of the well-formed UTF-8 character at `text`, or 0. */
static inline size_t sg_utf8_length(const uint8_t *text)
{
    const uint8_t lead = text[0];
    const size_t length = lead < 0x80   ? 1
                          : lead < 0xc2 ? 0
                          : lead < 0xe0 ? 2
                          : lead < 0xf0 ? 3
                          : lead < 0xf5 ? 4
                                        : 0;
    const uint8_t least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    const uint8_t most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < length; i++)
        if (text[i] < (i == 1 ? least : 0x80) || text[i] > (i == 1 ? most : 0xbf))
            return 0;
    return length;
}

/* Of a well-formed character of that length. */
static inline uint32_t sg_utf8_code_point(const uint8_t *text, size_t length)
{
    uint32_t point = text[0] & (length > 1 ? 0x7fU >> length : 0x7fU);
    for (size_t i = 1; i < length; i++)
        point = point << 6 | (text[i] & 0x3fU);
    return point;
}

/* Whether a terminal may obey it, or a reader end a line at it. */
static inline bool sg_is_control(uint32_t point)
{
    return point < ' ' || (point >= 0x7f && point < 0xa0) || point == 0x2028 || point == 0x2029;
}

/* Copies a cell's text, with a NUL after it and "?" for each stray byte. Returns `to`. */
static inline const char *sg_utf8_mend(char to[static SG_MAX_TEXT_BYTES + 1], SgCell cell)
{
    memcpy(to, cell.text, cell.length);
    to[cell.length] = '\0';
    for (char *at = to; *at;) {
        const size_t length = sg_utf8_length((const uint8_t *)at);
        if (!length)
            *at = '?';
        at += length;
    }
    return to;
}

#endif
