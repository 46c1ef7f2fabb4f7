/* The program barcode-reader, which works with zxing-cpp 1.4 to 2.3. It ends with its socket, and
 * at an image that the library cannot cope with. */
#include <algorithm>
#include <csignal>
#include <string_view>
#include <tuple>
#include <unistd.h>

#define ZX_USE_UTF8
#include <ReadBarcode.h>

#include "nodes/measure/zxing/protocol.h"

#if __has_include(<ReaderOptions.h>)
using Options = ZXing::ReaderOptions;
#else
using Options = ZXing::DecodeHints;
#endif

struct Found {
    SgCode code;
    std::string text;
};

static SgCodeFormatName name_of(ZXing::BarcodeFormat format)
{
    SgCodeFormatName name = {};
    std::string(ZXing::ToString(format)).copy(name.text, sizeof(name.text) - 1);
    return name;
}

static bool send_formats()
{
    SgCodeFormats formats = {};
    for (int bit = 0; bit < SG_CODE_FORMATS; bit++)
        if (1U << bit & uint32_t(ZXing::BarcodeFormat::Any))
            formats.names[bit] = name_of(ZXing::BarcodeFormat(1U << bit));
    return sg_send_all(STDIN_FILENO, &formats, sizeof(formats));
}

static Options options_for(uint32_t formats)
{
    Options options;
    options.setFormats(ZXing::BarcodeFormat(formats)).setMaxNumberOfSymbols(SG_MOST_CODES);
#if SG_ZXING_MAJOR >= 2
    /* The default would spell out control characters, and rewrite GS1's fields for people. */
    options.setTextMode(ZXing::TextMode::Plain);
#endif
    return options;
}

static std::string from_latin1(const ZXing::ByteArray &bytes)
{
    std::string text;
    for (const uint8_t byte : bytes) {
        if (byte >= 0x80)
            text += char(0xc0 | byte >> 6);
        text += char(byte >= 0x80 ? byte & 0xbf : byte);
    }
    return text;
}

/* Version 1.4 drops bytes that are not the UTF-8 that they claim to be, so those go as they are. */
static bool says_utf8(const ZXing::Result &result)
{
    constexpr std::string_view UTF8_ECI = "\\000026";
    constexpr size_t IDENTIFIER_BYTES = 3;
    const ZXing::ByteArray marked = result.bytesECI(), &bytes = result.bytes();
    const auto doubled = size_t(std::count(bytes.begin(), bytes.end(), '\\'));
    return marked.size() == IDENTIFIER_BYTES + UTF8_ECI.size() + bytes.size() + doubled &&
           std::equal(UTF8_ECI.begin(), UTF8_ECI.end(), marked.begin() + IDENTIFIER_BYTES);
}

/* The library gives no text in a character set that it does not know. */
static std::string text_of(const ZXing::Result &result)
{
    if (says_utf8(result))
        return { result.bytes().begin(), result.bytes().end() };
    std::string text = result.text();
    return text.empty() ? from_latin1(result.bytes()) : text;
}

/* The first pixel and the number of pixels that the corners span along one axis. */
static std::pair<int, int> span_of(const ZXing::Position &corners, int ZXing::PointI::*axis,
                                   int side)
{
    int least = side - 1, most = 0;
    for (const ZXing::PointI &corner : corners) {
        least = std::clamp(corner.*axis, 0, least);
        most = std::clamp(corner.*axis, most, side - 1);
    }
    return { least, most - least + 1 };
}

static std::vector<Found> find_codes(const SgCodeRequest &request, const uint8_t *pixels)
{
    std::vector<Found> all;
    const ZXing::ImageView image(pixels, request.width, request.height, ZXing::ImageFormat::Lum);
    const Options options = options_for(request.formats);
    for (const ZXing::Result &result : ZXing::ReadBarcodes(image, options)) {
        const auto [x, width] = span_of(result.position(), &ZXing::PointI::x, request.width);
        const auto [y, height] = span_of(result.position(), &ZXing::PointI::y, request.height);
        const std::string text = text_of(result);
        all.push_back(
            { { x, y, width, height, name_of(result.format()), uint32_t(text.size()) }, text });
    }
    std::stable_sort(all.begin(), all.end(), [](const Found &a, const Found &b) {
        return std::tie(a.code.y, a.code.x) < std::tie(b.code.y, b.code.x);
    });
    return all;
}

static bool answer(std::vector<uint8_t> &pixels)
{
    SgCodeRequest request;
    if (!sg_receive_all(STDIN_FILENO, &request, sizeof(request)))
        return false;
    pixels.resize(size_t(request.width) * size_t(request.height));
    if (!sg_receive_all(STDIN_FILENO, pixels.data(), pixels.size()))
        return false;
    std::vector<Found> all = find_codes(request, pixels.data());
    all.emplace_back();
    return std::all_of(all.begin(), all.end(), [](const Found &found) {
        return sg_send_all(STDIN_FILENO, &found.code, sizeof(found.code)) &&
               sg_send_all(STDIN_FILENO, found.text.data(), found.text.size());
    });
}

int main()
try {
    /* It keeps none of its parent's files open, and gives up with no message and no core dump. */
    closefrom(STDOUT_FILENO);
    signal(SIGABRT, _exit);
    std::vector<uint8_t> pixels;
    for (bool goes_on = send_formats(); goes_on;)
        goes_on = answer(pixels);
    return EXIT_SUCCESS;
} catch (...) {
    return EXIT_FAILURE;
}
