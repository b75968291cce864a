/* Small charts as inline SVG, styled by the page's classes. Positions are whole units, which keeps a chart to a few
 * hundred bytes. */
#ifndef SF_WRITE_ANSWERS_CHART_H
#define SF_WRITE_ANSWERS_CHART_H

#include "io/write/cell.h"

/* Text as HTML shows it, in an element or in a quoted attribute. */
void sf_put_html(sf_buffer *out, sf_text text);

/* Starts as sf_scale_empty gives it, and grows to hold what will be drawn. */
typedef struct {
    double low, high;
    sf_calendar calendar; /* with one, positions are seconds */
    bool is_share, is_whole, is_logarithmic;
} sf_chart_scale;

sf_chart_scale sf_scale_empty(const sf_meaning *meaning);
/* Ignores what is not finite. */
void sf_scale_hold(sf_chart_scale *scale, double position);
/* Where a cell's value lies on its scale; NaN for a null and for text. */
double sf_position_of(sf_cell cell);

typedef enum { SF_CHART_FULL, SF_CHART_WIDE, SF_CHART_SMALL, SF_CHART_SPARK } sf_chart_size;

/* Starts with the first four set. */
typedef struct {
    sf_buffer *out;
    sf_chart_size size;
    sf_chart_scale x, y;
    int left, right, top, bottom;
} sf_chart;

/* A small chart has no vertical axis, and a spark none at all. */
void sf_chart_open(sf_chart *chart);
void sf_chart_close(const sf_chart *chart);

typedef struct {
    double x, y, lower, upper;
} sf_chart_point;

/* `style` is a class. A line breaks at a point without `y`, and a band leaves out those without bounds. */
void sf_chart_line(const sf_chart *chart, const char *style, const sf_chart_point *points, size_t count);
void sf_chart_band(const sf_chart *chart, const char *style, const sf_chart_point *points, size_t count);
/* Each bar reaches from its point to the next, so there is one point more than `count`. */
void sf_chart_bars(const sf_chart *chart, const sf_chart_point *points, size_t count);

/* A picture of `rows` by `columns` values, the top row first, coloured by `colours`, with a key beside it. NaN stays
 * clear. The chart's scales label its edges. */
typedef struct {
    const double *values;
    size_t rows, columns;
    sf_chart_scale colours;
} sf_chart_grid;
void sf_chart_map(sf_chart *chart, const sf_chart_grid *grid);

#endif
