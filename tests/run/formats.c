/* The table of formats, against layouts worked out by hand and the sets that ports use. */
#include "nodes/support/nodes.h"
#include "tests/support/test.h"

static void planes_have_their_known_sizes(void **state)
{
    (void)state;
    static const struct {
        SgFormat format;
        int row_bytes[4], rows[4];
    } known[] = {
        { SG_FORMAT_GRAY16, { 10 }, { 3 } },    { SG_FORMAT_BGR, { 15 }, { 3 } },
        { SG_FORMAT_ARGB, { 20 }, { 3 } },      { SG_FORMAT_F32X3, { 60 }, { 3 } },
        { SG_FORMAT_NV12, { 5, 6 }, { 3, 2 } }, { SG_FORMAT_I420, { 5, 3, 3 }, { 3, 2, 2 } },
        { SG_FORMAT_YUY2, { 12 }, { 3 } },      { SG_FORMAT_HISTOGRAM, { 1024 }, { 1 } },
        { SG_FORMAT_SCALAR, { 4 }, { 1 } },
    };
    for (size_t i = 0; i < COUNT(known); i++) {
        for (int plane = 0; plane < 4; plane++) {
            size_t row_bytes = 0;
            int rows = 0;
            sg_shape_plane(&(SgShape){ known[i].format, 5, 3 }, plane, &row_bytes, &rows);
            assert_int_equal(row_bytes, known[i].row_bytes[plane]);
            assert_int_equal(rows, known[i].rows[plane]);
        }
    }
}

static void an_rgb_name_spells_the_order_in_memory(void **state)
{
    (void)state;
    for (SgFormat format = SG_FORMAT_GRAY8; sg_format_info(format); format++) {
        const SgFormatInfo *info = sg_format_info(format);
        for (int i = 0; i < info->n_channels && SG_FORMAT_BIT(format) & COLOUR; i++)
            assert_int_equal(info->name[info->channels[i].offset], "rgba"[i]);
    }
}

/* convert lists the image formats by counting up from gray8, so they must leave no gap. */
static void only_known_formats_are_described(void **state)
{
    (void)state;
    SgFormat format = SG_FORMAT_GRAY8;
    for (; sg_format_info(format); format++)
        assert_int_not_equal(sg_format_info(format)->model, SG_COLOR_NONE);
    assert_true(format > SG_FORMAT_HSV);
    for (; format < SG_FORMAT_HISTOGRAM; format++)
        assert_null(sg_format_info(format));
    assert_null(sg_format_info(SG_FORMAT_NONE));
    assert_null(sg_format_info((SgFormat)-1));
    assert_null(sg_format_info((SgFormat)64));
}

static void the_sets_for_ports_follow_the_table(void **state)
{
    (void)state;
    for (SgFormat format = SG_FORMAT_GRAY8; sg_format_info(format); format++) {
        const SgFormatInfo *info = sg_format_info(format);
        const uint64_t bit = SG_FORMAT_BIT(format);
        const bool bytes = info->sample_type == SG_SAMPLE_TYPE_U8;
        assert_int_equal(!!(bit & COLOUR), bytes && info->model == SG_COLOR_RGB);
        assert_int_equal(!!(bit & BYTE_PIXELS),
                         bytes && info->n_planes == 1 && !info->chroma_shift_x);
        assert_int_equal(!!(bit & PLANAR), info->n_planes > 1);
        assert_int_equal(!!(bit & YUV), info->model == SG_COLOR_YUV);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(planes_have_their_known_sizes),
        cmocka_unit_test(an_rgb_name_spells_the_order_in_memory),
        cmocka_unit_test(only_known_formats_are_described),
        cmocka_unit_test(the_sets_for_ports_follow_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
