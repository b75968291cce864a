/* Charts of answers. */
#ifndef SF_WRITE_ANSWERS_PLOT_H
#define SF_WRITE_ANSWERS_PLOT_H

#include "io/write/answers/chart.h"
#include "io/write/answers/writer.h"

/* The most steps of a quantile curve, the bars of a small histogram, and the most points of a line. */
enum { SF_FINE_CURVE = 50, SF_CHART_BINS = 32, SF_MOST_POINTS = 600 };

/* Which of the quantiles is the middle of the curve. */
size_t sf_median_item(const sf_answers *answers);

/* 0 if the row has no histogram to draw. */
size_t sf_plotted_bins(const sf_answer_table *table, size_t row);
/* A horizontal scale for the first rows' histograms to share. */
sf_chart_scale sf_histograms_scale(const sf_answer_table *table, size_t count);
/* `across` may be NULL. */
void sf_plot_histogram(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table, size_t row,
                       sf_chart_size size, const sf_chart_scale *across);

/* The quantile curve of one field, given twice, or of two that are compared. */
void sf_plot_curves(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table, size_t row,
                    sf_chart_size size, sf_answer_field first, sf_answer_field second);

/* One answer along the table's lone key or axis, in at most so many points. Quantiles give the median in two bands. */
void sf_plot_line(sf_buffer *out, const sf_answers *answers, const sf_answer_table *table, sf_answer_field field,
                  sf_chart_size size, size_t most);

typedef struct {
    const sf_schema_axis *axis;
    uint64_t stride; /* among the cells */
    sf_chart_scale scale;
    bool falls; /* its coordinates do */
} sf_map_axis;

/* How a column's last two axes lie on a map. */
typedef struct {
    sf_map_axis across, up;
    size_t block; /* a pixel is the mean of this many cells each way */
} sf_map;

sf_map sf_map_of(const sf_answer_table *table);
void sf_map_fit(sf_map *map, size_t most_pixels);
/* With keys or further axes, a table has several maps. This is the row after those of the one that starts at `first`.
 */
size_t sf_map_end(const sf_answer_table *table, const sf_map *map, size_t first);
void sf_plot_map(sf_buffer *out, const sf_answer_table *table, const sf_map *map, sf_answer_field field, size_t item,
                 size_t first);

#endif
