/* zxing-cpp 1.4 fails an assertion when it compares two linear codes with the same text. So it
 * could not read a second copy of a label, or one that is large enough to be found at two scales.
 * It calls this operator through the dynamic linker, which takes the program's before the
 * library's. */
#include <algorithm>

#define ZX_USE_UTF8
#include <Result.h>

using ZXing::Position;

static bool overlap_along(const Position &a, const Position &b, int ZXing::PointI::*axis)
{
    const auto [a_low, a_high] = std::minmax({ a[0].*axis, a[1].*axis, a[2].*axis, a[3].*axis });
    const auto [b_low, b_high] = std::minmax({ b[0].*axis, b[1].*axis, b[2].*axis, b[3].*axis });
    return a_low <= b_high && b_low <= a_high;
}

/* A scanned line belongs to a code if it starts within half its length of the code's start. */
static bool line_joins(const Position &line, const Position &code)
{
    const auto distance_to = [&](ZXing::PointI to) { return maxAbsComponent(to - line.topLeft()); };
    return std::min(distance_to(code.topLeft()), distance_to(code.bottomLeft())) <
           distance_to(line.bottomRight()) / 2;
}

/* It answers as the library's own does, wherever that answers. */
bool ZXing::Result::operator==(const Result &o) const
{
    if (format() != o.format() || (bytes() != o.bytes() && !error() && !o.error()))
        return false;
    if (BarcodeFormats(BarcodeFormat::MatrixCodes).testFlag(format()))
        return IsInside(Center(o.position()), position());
    if (line_joins(position(), o.position()))
        return true;
    return lineCount() > 1 && overlap_along(position(), o.position(), &PointI::x) &&
           overlap_along(position(), o.position(), &PointI::y);
}
