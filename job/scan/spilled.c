/* A piece that a rank sends is some pages of one column, each after its column, type, first cell and key. */
#include "job/scan/spilled.h"

#include "io/saved/result_file.h"
#include "io/saved/spill.h"
#include "job/parallel/pieces.h"
#include "sketches/base/array.h"
#include "sketches/result/result_codec.h"

#include <errno.h>
#include <libgen.h>
#include <unistd.h>

typedef struct sf_spilled_page {
    size_t column;
    sf_type type;
    sf_group first; /* only its key, which it owns, and its cell */
    uint64_t offset, length;
} spilled_page;

typedef struct {
    sf_spilled *spilled;
    sf_result *result;
    size_t column;
} spilling;

void sf_spilled_free(sf_spilled *spilled) {
    if (spilled->scratch)
        fclose(spilled->scratch);
    for (size_t i = 0; i < spilled->count; i++)
        free((void *)spilled->pages[i].first.key.bytes);
    free(spilled->pages);
}

static sf_status scratch_failure(const sf_spilled *spilled, sf_error *error) {
    return sf_fail_as(SF_SYSTEM, error, "cannot keep the sketches in a scratch file beside %s: %s", spilled->path,
                      strerror(errno));
}

static sf_status put_page(size_t column, sf_page *page, sf_buffer *out, sf_error *error) {
    sf_page_list alone = {0};
    sf_buffer bytes = {0};
    const sf_group first = sf_page_group(page, 0);
    sf_put_varint(out, column);
    sf_put_u8(out, (uint8_t)page->form.type);
    sf_put_varint(out, first.cell);
    sf_put_text(out, first.key);
    sf_page_list_push(&alone, page);
    const sf_status status = sf_page_list_encode(&alone, &bytes, NULL, error);
    if (status == SF_OK) // Without the count of pages, which is one byte.
        sf_put_text(out, (sf_text){(const char *)bytes.bytes + 1, bytes.length - 1});
    sf_buffer_free(&bytes);
    sf_page_list_free(&alone);
    return status;
}

static sf_status produce_pages(void *state, sf_buffer *piece, sf_error *error) {
    spilling *work = state;
    while (work->column < work->result->column_count && !work->result->columns[work->column].pages.first)
        work->column++;
    if (work->column == work->result->column_count)
        return SF_OK;
    sf_page *page = sf_page_list_pop(&work->result->columns[work->column].pages);
    if (sf_text_equal(sf_page_group(page, 0).key, sf_page_group(page, page->count - 1).key))
        return put_page(work->column, page, piece, error);
    sf_page_list one_key = {0};
    sf_status status = SF_OK;
    for (size_t i = 0; i < page->count && status == SF_OK; i++) {
        status = sf_page_list_add_copy(&one_key, page, i, error);
        const bool is_last =
            i + 1 == page->count || !sf_text_equal(sf_page_group(page, i).key, sf_page_group(page, i + 1).key);
        while (is_last && one_key.first && status == SF_OK)
            status = put_page(work->column, sf_page_list_pop(&one_key), piece, error);
    }
    sf_page_list_free(&one_key);
    sf_page_free(page);
    return status;
}

static sf_status open_scratch(sf_spilled *spilled, sf_error *error) {
    char *path = strdup(spilled->path);
    int descriptor = -1;
    const sf_status status = path ? sf_scratch_open(dirname(path), &descriptor, error) : sf_out_of_memory(error);
    free(path);
    SF_TRY(status);
    if (!(spilled->scratch = fdopen(descriptor, "w+b")))
        close(descriptor);
    return spilled->scratch ? SF_OK : sf_out_of_memory(error);
}

static sf_status consume_pages(void *state, sf_cursor *piece, sf_error *error) {
    sf_spilled *spilled = ((spilling *)state)->spilled;
    SF_TRY(spilled->scratch ? SF_OK : open_scratch(spilled, error));
    while (sf_cursor_left(piece)) {
        spilled_page *page = SF_APPEND(spilled->pages, spilled->count);
        if (!page)
            return sf_out_of_memory(error);
        page->column = sf_get_varint(piece);
        page->type = (sf_type)sf_get_u8(piece);
        page->first.cell = sf_get_varint(piece);
        const sf_text key = sf_get_text(piece), bytes = sf_get_text(piece);
        char *copy = malloc(key.length + 1);
        if (!copy)
            return sf_out_of_memory(error);
        page->first.key = (sf_text){memcpy(copy, key.bytes, key.length), key.length};
        page->offset = spilled->length;
        spilled->length += page->length = bytes.length;
        if (fwrite(bytes.bytes, 1, bytes.length, spilled->scratch) != bytes.length)
            return scratch_failure(spilled, error);
    }
    return SF_OK;
}

sf_status sf_spill_pages_all(sf_team *team, sf_spilled *spilled, sf_result *result, sf_job *job, sf_error *error) {
    spilled->is_used = true;
    spilling work = {spilled, result, 0};
    return sf_pieces_gather_all(team, &(sf_pieces){.state = &work, .produce = produce_pages, .consume = consume_pages},
                                &job->bytes_sent, error);
}

static int compare_pages(const void *left, const void *right) {
    const spilled_page *a = left, *b = right;
    return a->column != b->column ? SF_COMPARE(a->column, b->column) : sf_group_compare(&a->first, &b->first);
}

static sf_status put_result(void *state, sf_buffer *out, const sf_page_drain *drain, sf_error *error) {
    const spilling *work = state;
    const sf_spilled *spilled = work->spilled;
    sf_put_result_head(out, work->result);
    for (size_t column = 0, first = 0, end = 0; column < work->result->column_count; column++, first = end) {
        while (end < spilled->count && spilled->pages[end].column == column)
            end++;
        sf_put_column_head(out, &work->result->columns[column]);
        sf_put_varint(out, end - first);
        for (size_t i = first; i < end; i++) {
            const spilled_page *page = &spilled->pages[i];
            if (page->type != spilled->pages[first].type)
                return sf_fail(error,
                               "the cells of %s need different types of number, which can only be saved from one pass; "
                               "raise --memory",
                               work->result->columns[column].name);
            void *space = sf_put_space(out, page->length);
            SF_TRY(sf_buffer_status(out, error));
            if (fseeko(spilled->scratch, (off_t)page->offset, SEEK_SET) != 0 ||
                fread(space, 1, page->length, spilled->scratch) != page->length)
                return scratch_failure(spilled, error);
            SF_TRY(drain->empty(drain->context, out, error));
        }
    }
    return SF_OK;
}

sf_status sf_spilled_save(sf_spilled *spilled, sf_result *result, sf_error *error) {
    if (spilled->count)
        qsort(spilled->pages, spilled->count, sizeof *spilled->pages, compare_pages);
    return sf_result_save_from(put_result, &(spilling){spilled, result, 0}, spilled->path, error);
}
