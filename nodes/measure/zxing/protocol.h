/* What the module and a reader say to each other, over the socket that is the reader's stdin.
 *
 * The reader starts with SgCodeFormats. Then it takes an SgCodeRequest and its gray pixels at a
 * time. It answers with an SgCode and the text for each code, from the top down, and then with an
 * SgCode of zeros. */
#ifndef SG_ZXING_PROTOCOL_H
#define SG_ZXING_PROTOCOL_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

enum {
    SG_CODE_FORMATS = 32,           /* a set of them has a bit for each */
    SG_MOST_CODES = 255,            /* at which the library stops looking */
    SG_MOST_CODE_BYTES = 32 * 1024, /* more than any format holds */
};

typedef struct SgCodeFormatName {
    char text[24];
} SgCodeFormatName;

typedef struct SgCodeFormats {
    SgCodeFormatName names[SG_CODE_FORMATS]; /* empty where the library has none */
} SgCodeFormats;

typedef struct SgCodeRequest {
    int32_t width, height;
    uint32_t formats;
} SgCodeRequest;

typedef struct SgCode {
    int32_t x, y, width, height; /* within the image */
    SgCodeFormatName format;
    uint32_t length; /* of the text, which should be UTF-8 and may hold NULs */
} SgCode;

/* Both return false once the other side has gone. */
static inline bool sg_send_all(int socket, const void *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        const ssize_t sent = send(socket, (const char *)bytes + done, count - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        done += sent < 0 ? 0 : (size_t)sent;
    }
    return true;
}

static inline bool sg_receive_all(int socket, void *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        const ssize_t got = recv(socket, (char *)bytes + done, count - done, 0);
        if (!got || (got < 0 && errno != EINTR))
            return false;
        done += got < 0 ? 0 : (size_t)got;
    }
    return true;
}

#endif
