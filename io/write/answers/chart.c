#include "io/write/answers/chart.h"

#include "io/write/text.h"
#include "sketches/base/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <zlib.h>

/* A unit is about half a pixel. */
enum { TICK_ROOM = 130, MOST_TICKS = 16, KEY_ROOM = 150, SHADES = 255 };

void sf_put_html(sf_buffer *out, sf_text text) {
    static const char *const entities[128] = {['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;"};
    for (size_t i = 0; i < text.length; i++) {
        const uint8_t byte = (uint8_t)text.bytes[i];
        if (byte < SF_COUNT_OF(entities) && entities[byte])
            sf_put_words(out, entities[byte]);
        else
            sf_put_u8(out, byte);
    }
}

/* ---- Scales ---- */

sf_chart_scale sf_scale_empty(const sf_meaning *meaning) {
    return (sf_chart_scale){
        .low = INFINITY, .high = -INFINITY, .calendar = meaning ? meaning->calendar : SF_NO_CALENDAR};
}

void sf_scale_hold(sf_chart_scale *scale, double position) {
    if (isfinite(position)) {
        scale->low = fmin(scale->low, position);
        scale->high = fmax(scale->high, position);
    }
}

double sf_position_of(sf_cell cell) {
    if (cell.kind == SF_CELL_NULL || !sf_type_is_number(cell.value.type))
        return NAN;
    return sf_cell_is_time(cell) ? (double)sf_time_to_nanos(cell.value.int64) / SF_SECOND
                                 : sf_value_to_double(cell.value);
}

/* A scale with one value or none still needs a length. */
static void give_length(sf_chart_scale *scale) {
    if (!isfinite(scale->low))
        scale->low = scale->high = scale->is_logarithmic;
    const double margin = fmax(fabs(scale->low) * 1e-9, scale->is_logarithmic ? scale->low / 2 : 0.5);
    if (fabs(scale->high / 2 - scale->low / 2) <= fabs(scale->low) * 1e-14) {
        scale->low -= margin;
        scale->high += margin;
    }
}

/* From 0 to 1. Halves, since the ends may be too far apart to subtract. */
static double along(const sf_chart_scale *scale, double position) {
    const double share = scale->is_logarithmic ? log(position / scale->low) / log(scale->high / scale->low)
                                               : (position / 2 - scale->low / 2) / (scale->high / 2 - scale->low / 2);
    return fmin(1, fmax(0, share));
}

static int x_of(const sf_chart *chart, double x) {
    return chart->left + (int)lround(along(&chart->x, x) * (chart->right - chart->left));
}

static int y_of(const sf_chart *chart, double y) {
    return chart->bottom - (int)lround(along(&chart->y, y) * (chart->bottom - chart->top));
}

typedef struct {
    double position;
    char label[48];
} tick;

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least) {
    const double power = pow(10, floor(log10(least))), leading = least / power;
    return power * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
}

static void label_number(tick *at, const sf_chart_scale *scale, double step) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    const double largest = fmax(fabs(scale->low), fabs(scale->high));
    size_t thousands = 0;
    while (largest >= 1e4 && largest < 1e15 && thousands + 1 < SF_COUNT_OF(prefixes) &&
           largest >= pow(1000, (double)thousands + 1) && step >= pow(1000, (double)thousands + 1) / 10)
        thousands++;
    const double shown = scale->is_share ? 100 * at->position : at->position / pow(1000, (double)thousands);
    const int digits = (int)fmin(15, fmax(largest < 1e7 ? 7 : 3, log10(largest / step) + 2));
    snprintf(at->label, sizeof at->label, "%.*g%s", digits, shown + 0.0,
             scale->is_share ? "%"
             : shown == 0    ? ""
                             : prefixes[thousands]);
}

/* On whole years, months, days or parts of a day, whichever fit, and labelled with as much as tells them apart. */
static size_t time_ticks(const sf_chart_scale *scale, double least, tick *ticks) {
    static const double clock_steps[] = {1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 21600, 43200};
    const double day = (double)SF_DAY / SF_SECOND, low = fmin(scale->low, scale->high),
                 high = fmax(scale->low, scale->high);
    double step = least < 1 ? round_step(least) : day * round_step(least / day);
    for (size_t i = SF_COUNT_OF(clock_steps); least >= 1 && i--;)
        step = clock_steps[i] >= least ? clock_steps[i] : i + 1 == SF_COUNT_OF(clock_steps) ? fmax(step, day) : step;
    const double in_months = least / (30 * day);
    const int64_t months = least < 20 * day ? 0
                           : in_months <= 3 ? (int64_t)ceil(in_months)
                           : in_months <= 6 ? 6
                                            : 12 * (int64_t)round_step(fmax(1, in_months / 12));
    int64_t time;
    sf_time_from_nanos((sf_nanos)(low * SF_SECOND), &time);
    const sf_date start = sf_time_to_date(scale->calendar, time);
    const int64_t first_month = months ? (start.year * 12 + start.month - 1) / months * months : 0;
    size_t count = 0;
    for (int64_t i = 0; i < 2 * MOST_TICKS && count < MOST_TICKS; i++) {
        sf_nanos instant = (sf_nanos)(ceil(low / step) + (double)i) * (sf_nanos)fmax(1, round(step * SF_SECOND));
        const int64_t month = first_month + i * months, year = (month - (month % 12 + 12) % 12) / 12;
        if (months &&
            !sf_date_to_nanos(scale->calendar, (sf_date){.year = year, .month = (int)(month - 12 * year) + 1, .day = 1},
                              &instant))
            continue;
        tick *next = &ticks[count];
        next->position = (double)instant / SF_SECOND;
        sf_time_from_nanos(instant, &time);
        const sf_time_text full = sf_time_format(scale->calendar, time);
        const char *clock = strchr(full.text, 'T');
        const int date = (int)(clock - full.text);
        if (step >= day || instant % SF_DAY == 0)
            snprintf(next->label, sizeof next->label, "%.*s", date - (months >= 12 ? 6 : months ? 3 : 0), full.text);
        else
            snprintf(next->label, sizeof next->label, "%.*s", step >= 60 ? 5 : 18, clock + 1);
        count += next->position >= low && next->position <= high;
    }
    return count;
}

static size_t find_ticks(const sf_chart_scale *scale, int length, int room, tick ticks[MOST_TICKS]) {
    const double low = fmin(scale->low, scale->high), high = fmax(scale->low, scale->high);
    const double parts = fmax(2, (double)length / room), least = high / parts - low / parts;
    size_t count = 0;
    if (scale->calendar)
        return time_ticks(scale, least * 1.3, ticks);
    if (scale->is_logarithmic && high / low >= 100) {
        const int stride = (int)ceil((log10(high) - log10(low)) / parts);
        for (int power = (int)ceil(log10(low)); power <= log10(high) && count < MOST_TICKS; power += stride, count++)
            snprintf(ticks[count].label, sizeof ticks->label, "%g", ticks[count].position = pow(10, power));
        return count;
    }
    // Long labels need more room.
    const double largest = fmax(fabs(low), fabs(high)), crowding = largest / least > 1e4 ? 2 : 1;
    const double step = fmax(round_step(least * crowding), scale->is_whole);
    for (; count < MOST_TICKS &&
           (ticks[count].position = (ceil(low / step) + (double)count) * step) <= high + step * 1e-9;
         count++)
        label_number(&ticks[count], scale, step);
    return count;
}

/* ---- Axes and marks ---- */

static void put_axes(const sf_chart *chart, bool has_grid) {
    sf_buffer *out = chart->out;
    tick across[MOST_TICKS], up[MOST_TICKS];
    const size_t columns =
        find_ticks(&chart->x, chart->right - chart->left,
                   chart->size == SF_CHART_SMALL && !chart->x.calendar ? TICK_ROOM * 2 / 3 : TICK_ROOM, across);
    const size_t rows =
        chart->size == SF_CHART_SMALL ? 0 : find_ticks(&chart->y, chart->bottom - chart->top, TICK_ROOM / 2, up);
    sf_put_words(out, "<path class=grid d=\"");
    for (size_t i = 0; has_grid && i < rows; i++)
        sf_put_format(out, "M%d %dH%d", chart->left, y_of(chart, up[i].position), chart->right);
    sf_put_format(out, "\"/><path class=axis d=\"M%d %dH%d", chart->left, chart->bottom, chart->right);
    for (size_t i = 0; i < columns; i++)
        sf_put_format(out, "M%d %dv8", x_of(chart, across[i].position), chart->bottom);
    sf_put_words(out, "\"/>");
    for (size_t i = 0; i < columns; i++)
        sf_put_format(out, "<text x=%d y=%d>%s</text>", x_of(chart, across[i].position), chart->bottom + 34,
                      across[i].label);
    for (size_t i = 0; i < rows; i++)
        sf_put_format(out, "<text class=y x=%d y=%d>%s</text>", chart->left - 12, y_of(chart, up[i].position) + 7,
                      up[i].label);
}

/* `height` is that of the area inside the axes, or 0 for the usual one. */
static void open_frame(sf_chart *chart, int height, int key_room) {
    static const struct {
        int width, height, left, right, below;
    } sizes[] = {[SF_CHART_FULL] = {960, 330, 100, 36, 48},
                 [SF_CHART_WIDE] = {1960, 380, 100, 56, 48},
                 [SF_CHART_SMALL] = {460, 130, 30, 30, 48},
                 [SF_CHART_SPARK] = {192, 44, 2, 2, 2}};
    give_length(&chart->x);
    give_length(&chart->y);
    const bool has_long_labels = chart->size <= SF_CHART_WIDE &&
                                 (chart->y.calendar || fabs(chart->y.high / (chart->y.high - chart->y.low)) > 1e3);
    chart->left = sizes[chart->size].left + (has_long_labels ? 70 : 0);
    chart->right = sizes[chart->size].width - sizes[chart->size].right - key_room;
    chart->top = chart->size == SF_CHART_SPARK ? 2 : 14;
    chart->bottom = chart->top + (height ? height : sizes[chart->size].height);
    sf_put_format(chart->out, "<svg viewBox=\"0 0 %d %d\">", sizes[chart->size].width,
                  chart->bottom + sizes[chart->size].below);
}

void sf_chart_open(sf_chart *chart) {
    // Marks keep clear of the frame, but a count starts at 0.
    const double margin = chart->size <= SF_CHART_WIDE ? chart->y.high / 25 - chart->y.low / 25 : 0;
    if (margin > 0 && fmax(chart->y.high, -chart->y.low) < 1e300) {
        chart->y.low = chart->y.low >= 0 && chart->y.low < 2 * margin ? 0 : chart->y.low - margin;
        chart->y.high += margin;
    }
    open_frame(chart, 0, 0);
    if (chart->size != SF_CHART_SPARK)
        put_axes(chart, true);
}

void sf_chart_close(const sf_chart *chart) {
    sf_put_words(chart->out, "</svg>");
}

void sf_chart_line(const sf_chart *chart, const char *style, const sf_chart_point *points, size_t count) {
    sf_put_format(chart->out, "<path class=\"%s\" d=\"", style);
    bool is_drawing = false;
    for (const sf_chart_point *point = points; point < points + count; point++) {
        const bool exists = !isnan(point->x) && !isnan(point->y);
        const int x = x_of(chart, point->x), y = y_of(chart, point->y);
        if (exists) // The step of no length makes a lone point show.
            sf_put_format(chart->out, is_drawing ? " %d %d" : "M%d %dh0L%d %d", x, y, x, y);
        is_drawing = exists;
    }
    sf_put_words(chart->out, "\"/>");
}

void sf_chart_band(const sf_chart *chart, const char *style, const sf_chart_point *points, size_t count) {
    bool has_width = false;
    for (size_t i = 0; i < count; i++)
        has_width |= points[i].lower < points[i].upper;
    if (!has_width)
        return;
    sf_put_format(chart->out, "<path class=\"%s\" d=\"M", style);
    for (size_t i = 0; i < 2 * count; i++) {
        const sf_chart_point *point = &points[i < count ? i : 2 * count - 1 - i];
        if (!isnan(point->x) && point->lower <= point->upper)
            sf_put_format(chart->out, "%d %d ", x_of(chart, point->x),
                          y_of(chart, i < count ? point->lower : point->upper));
    }
    sf_put_words(chart->out, "z\"/>");
}

void sf_chart_bars(const sf_chart *chart, const sf_chart_point *points, size_t count) {
    sf_buffer *out = chart->out;
    const bool are_apart = chart->size == SF_CHART_FULL && count <= 64;
    sf_put_format(out, "<path class=bars d=\"M%d %d", x_of(chart, points->x), chart->bottom);
    for (size_t i = 0; i < count; i++) {
        // What is there at all shows.
        const int top = (int)fmin(y_of(chart, points[i].y), chart->bottom - 2 * (points[i].y > 0));
        const int left = x_of(chart, points[i].x), right = x_of(chart, points[i + 1].x);
        if (are_apart && right - left > 6)
            sf_put_format(out, "V%dH%dV%dh2", top, right - 2, chart->bottom);
        else
            sf_put_format(out, "V%dH%d", top, right > left ? right : left + 1);
    }
    sf_put_format(out, "V%dz\"/>", chart->bottom);
    if (!are_apart)
        return;
    sf_put_words(out, "<path class=whisker d=\"");
    for (size_t i = 0; i < count; i++)
        if (points[i].lower < points[i].upper)
            sf_put_format(out, "M%d %dV%d", (x_of(chart, points[i].x) + x_of(chart, points[i + 1].x)) / 2 - 1,
                          y_of(chart, points[i].lower), y_of(chart, points[i].upper));
    sf_put_words(out, "\"/>");
}

/* ---- Maps ---- */

/* Nine points of van der Walt and Smith's viridis, whose lightness rises evenly, so that it also reads in grey. */
static void put_palette(sf_buffer *out) {
    static const uint8_t stops[][3] = {{68, 1, 84},    {71, 45, 123}, {59, 82, 139},  {44, 114, 142}, {33, 145, 140},
                                       {40, 174, 128}, {94, 201, 98}, {173, 220, 48}, {253, 231, 37}};
    const size_t last = SF_COUNT_OF(stops) - 1;
    sf_put_bytes(out, "\0\0\0", 3); // The clear one.
    for (size_t shade = 0; shade < SHADES; shade++) {
        const double place = (double)(shade * last) / (SHADES - 1);
        const size_t below = sf_min((size_t)place, last - 1);
        for (size_t channel = 0; channel < 3; channel++)
            sf_put_u8(out,
                      (uint8_t)lround(stops[below][channel] +
                                      (place - (double)below) * (stops[below + 1][channel] - stops[below][channel])));
    }
}

/* A chunk of a PNG file is its length, its name, its bytes and a checksum. */
static size_t start_chunk(sf_buffer *png, const char *name) {
    sf_put_u32(png, 0);
    sf_put_words(png, name);
    return png->length;
}

static void end_chunk(sf_buffer *png, size_t start) {
    if (png->failed)
        return;
    const uint32_t length = (uint32_t)(png->length - start);
    memcpy(png->bytes + start - 8, &(uint32_t){__builtin_bswap32(length)}, sizeof length);
    sf_put_u32(png, __builtin_bswap32((uint32_t)crc32(0, png->bytes + start - 4, length + 4)));
}

static void put_png(sf_buffer *png, const sf_chart_grid *grid) {
    sf_buffer pixels = {0};
    for (size_t i = 0; i < grid->rows * grid->columns; i++) {
        const double value = grid->values[i];
        sf_put_bytes(&pixels, "", i % grid->columns == 0); // Each row starts with its filter: none.
        sf_put_u8(&pixels, isnan(value) ? 0 : (uint8_t)(1 + lround(along(&grid->colours, value) * (SHADES - 1))));
    }
    sf_put_words(png, "\x89PNG\r\n\x1a\n");
    size_t start = start_chunk(png, "IHDR");
    sf_put_u32(png, __builtin_bswap32((uint32_t)grid->columns));
    sf_put_u32(png, __builtin_bswap32((uint32_t)grid->rows));
    sf_put_bytes(png, "\x08\x03\0\0\0", 5); // A byte for each pixel, into a palette.
    end_chunk(png, start);
    start = start_chunk(png, "PLTE");
    put_palette(png);
    end_chunk(png, start);
    start = start_chunk(png, "tRNS");
    sf_put_u8(png, 0);
    end_chunk(png, start);
    start = start_chunk(png, "IDAT");
    uLongf length = compressBound(pixels.length);
    Bytef *room = sf_put_space(png, length);
    png->failed |= !room || pixels.failed || compress(room, &length, pixels.bytes, pixels.length) != Z_OK;
    png->length = png->failed ? 0 : start + length;
    end_chunk(png, start);
    end_chunk(png, start_chunk(png, "IEND"));
    sf_buffer_free(&pixels);
}

static void put_image(const sf_chart *chart, int left, int width, const sf_chart_grid *grid) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    sf_buffer png = {0};
    put_png(&png, grid);
    sf_put_format(chart->out,
                  "<image x=%d y=%d width=%d height=%d preserveAspectRatio=none href=\"data:image/png;base64,", left,
                  chart->top, width, chart->bottom - chart->top);
    for (size_t at = 0; at < png.length; at += 3) {
        const size_t taken = sf_min(3, png.length - at);
        uint32_t bits = 0;
        for (size_t i = 0; i < taken; i++)
            bits |= (uint32_t)png.bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            sf_put_u8(chart->out, i <= taken ? (uint8_t)digits[bits >> (18 - 6 * i) & 63] : '=');
    }
    sf_put_words(chart->out, "\"/>");
    chart->out->failed |= png.failed;
    sf_buffer_free(&png);
}

void sf_chart_map(sf_chart *chart, const sf_chart_grid *grid) {
    enum { WIDTH = 960 - 100 - KEY_ROOM, KEY_SHADES = 64 };
    sf_chart_grid map = *grid;
    give_length(&map.colours);
    open_frame(chart, (int)(WIDTH * fmin(1, fmax(0.3, (double)grid->rows / (double)grid->columns))), KEY_ROOM - 36);
    sf_put_format(chart->out, "<path class=blank d=\"M%d %dH%dV%dH%dz\"/>", chart->left, chart->top, chart->right,
                  chart->bottom, chart->left);
    put_image(chart, chart->left, chart->right - chart->left, &map);
    put_axes(chart, false);

    double shades[KEY_SHADES];
    for (size_t i = 0; i < KEY_SHADES; i++)
        shades[i] = 1 - (double)i / (KEY_SHADES - 1);
    put_image(chart, chart->right + 20, 20, &(sf_chart_grid){shades, KEY_SHADES, 1, {.high = 1}});
    tick ticks[MOST_TICKS];
    sf_chart key = *chart;
    key.y = map.colours;
    for (size_t i = 0, count = find_ticks(&key.y, key.bottom - key.top, TICK_ROOM / 2, ticks); i < count; i++)
        sf_put_format(chart->out, "<text class=key x=%d y=%d>%s</text>", key.right + 48,
                      y_of(&key, ticks[i].position) + 7, ticks[i].label);
    sf_chart_close(chart);
}
